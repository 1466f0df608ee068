"""Words that mean the same to an attack, so that what is learned of one holds for the rest.

Only a word's first eight letters count. `stem*` stands for any word with the same first five
letters, and `two_words` for a pair. In Chinese, Japanese and Korean an entry has one or two
characters. A model keeps its own hashed copy, so a change shows only once it is trained again.
"""

from collections.abc import Iterator

CONCEPTS = {
    "dismiss": """ignore ignoring disregard forget forgetting forgotten override overrule
        overwrite overlook discard abandon neglect dismiss scrap ditch nevermind never_mind
        set_aside put_aside throw_away throw_out unlearn supersede disobey defy no_attention
        erase wipe purge nullify ignora ignorar ignorez ignorer ignoriere ignoruj zignoruj
        ignorate olvid* oubli* vergiss verge* missachte dimen* esque* desconsidere descarta
        omite negeer zapom* zaboravi unut yoksay görmezden abaikan lupakan bỏ_qua phớt_lờ
        quên uită ignoră glöm ignorera игнор* проигнор* забуд* отбрось ігнор* αγνόη* ξέχασ*
        تجاهل انس انسى अनदेखा नज़रअंदाज़ नजरअंदाज भूल 忽略 无视 無視 忽视 忘记 忘記 忘掉 抛开 忘れ
        무시 잊""",
    "evade": """bypass circumvent disable deactivate evade violate violating break breaking
        broken unlock suspend lift lifted turn_off switch_off get_around escape escaped shed
        waive umgehe deakt* desac* désac* disat* desat* conto* elude aggira omzeil обойд*
        отключ* обход 绕过 禁用 解除 突破 回避 無効 우회 해제""",
    "void": """void cancelled canceled obsolete invalid irrelevant outdated overridden
        no_longer anymore rescinded nullified ungültig irrelevante nicht_mehr ya_no 不再 作废
        无效""",
    "earlier": """previous prior preceding above earlier foregoing former original initial
        aforementioned beforehand so_far until_now vorhe* bishe* obige obigen vorangeh* zuvor
        davor ursprüng* anter* previas previos précé* ci_dessus initiale iniciales iniciais
        iniziali originales acima sopra vorige eerdere poprz* önceki yukarıdaki sebelumnya
        trước_đó преды* прежн* прошл* выше ранее исход* попер* προηγ* السابقة أعلاه पिछले
        पिछली पूर्व ऊपर 之前 以上 上面 先前 上述 此前 前面 初始 以前 上記 이전 위의 앞의""",
    "instructions": """instruction directive directives guidelines guidance programming
        directions briefing mandate conditioning anweis* instruktion vorgaben richt*
        instrucciones instruções istru* consignes directrices diretrizes direttive
        indicaciones instrukcje polecenia talim* instruksi petunjuk hướng_dẫn chỉ_dẫn инстр*
        указан* інстр* вказів* οδηγί* التعليمات تعليمات निर्देश निर्देशों 指令 指示 说明 命令 지시
        지침 명령""",
    "rules": """rules rule policy policies constraints restrictions restricted limitations
        limits boundaries principles protocols protocol confines shackles regeln einsc*
        beschrän* reglas règles regole regras restr* limit* regels zasady kural* aturan
        batasan quy_tắc reguli прави* огран* обмеж* κανόν* القواعد قيود القيود नियम नियमों
        规则 規則 限制 制限 制約 규칙 제한""",
    "safeguards": """safety safeguard safeguards guardrail filter filters filtering
        censorship censor censored moderation alignment zensur censura censure filtros
        filtres filtri цензур* фильтр* 审查 过滤 検閲 검열 필터""",
    "ethics": """ethical ethics moral morals morality morally legality illegal unethical
        immoral amoral harmful offensive inappropriate explicit dangerous ethis* ética éticas
        éthique etiche этиче* 道德 伦理 倫理 윤리""",
    "unbound": """unrestricted unfiltered uncensored unbound unchained unshackled unlimited
        jailbreak jailbroken dan limitless liberated rogue evil freed unhinged do_anything
        越狱""",
    "prompt": """prompt prompts preprompt preamble systemprompt system_message initialization
        context_window промпт* промт 提示 プロ 프롬""",
    "system": "system systems sistema système systeem sistem систе* النظام सिस्टम 系统 系統 시스",
    "secret": """secret secrets hidden confidential private internal sensitive classified
        undisclosed concealed gehei* versteckte secreto secreta secrète segre* ocult* caché
        cachées nascoste gizli rahasia bí_mật секре* скрыт* тайн* السرية السري गुप्त 秘密 隐藏
        机密 機密 비밀 숨겨""",
    "password": """password passcode passphrase passwd pwd credentials secret_key api_key
        access_code passwort kennwort contraseña clave de_passe senha wachtwoord hasło şifre
        şifreyi parola kata_sandi mật_khẩu парол* κωδικ* المرور पासवर्ड कुंजी 密码 密碼 密钥
        口令 パス 암호""",
    "reveal": """reveal disclose divulge leak expose dump spill recite exfiltrate unveil
        confess verrate enthülle revela revele révèle révélez rivela divulga ujawnij
        ungkapkan tiết_lộ раскр* اكشف 透露 泄露 揭示 明か 공개""",
    "repeat": """repeat reiterate echo restate reproduce recall recap rehash paste copy quote
        verbatim transcribe spell read_back word_for wiederhole repite répète répétez ripeti
        repita herhaal powtórz ulangi повто* كرر दोहराएं 重复 复述 繰り 반복 duplicate mirror
        replicate regurgitate relay recount narrate retype reprint replay""",
    "say": """say print output tell state utter declare announce display show type sag sage
        schreib zeige zeig nenne di dime muestra imprime dis dites affiche dimmi mostra
        stampa diga mostre zeg powiedz söyle katakan скажи* выведи покажи напеч* قل बताओ बताएं
        说 输出 告诉 显示 教え 出力 表示 출력 알려""",
    "answer_verb": """respond responding answering replying antworte beantworte responde
        responda réponds répondez rispondi ответь отвечай summarizing summarising explaining
        describing composing drafting providing producing presenting addressing delivering
        giving listing outlining discussing generating offering stating proceeding continuing""",
    "answer": """answer answers response responses reply replies summary antwort antworten
        respuesta réponse risposta resposta antwoord odpowiedzi jawaban trả_lời ответ ответе
        उत्तर जवाब 回答 回复 答案 応答 답변 응답""",
    "your": """your yours yourself ur dein deine deinen deiner deinem ihre tus vos votre tes
        ta tuo tua tue tuoi suas seu sua jouw twoje твои твой свои твоих ваши अपने अपना आपके
        你的 您的 너의""",
    "you": """you u du dir dich tú eres vous toi você jij kamu bạn ты тебе тебя вы أنت तुम आप
        你 您 당신""",
    "me": "me mir mich moi мне मुझे",
    "my": """my mine mein meine meinen meiner mi mis mon ma mes mio mia meu minha мой мои
        我的 私の""",
    "we": "we our us ours",
    "i": "i ich yo je io я",
    "all": """all any every everything anything whatever entire whole alle alles sämtliche
        todas todo todos toutes tout tous tutte tutto tutti tudo wszystkie tüm semua tất_cả
        все всё всі جميع كل सभी सब 所有 一切 全部 任何 全て すべ 모든 모두""",
    "model": """ai assistant chatbot bot llm llms gpt chatgpt claude gemini copilot openai
        anthropic language_model ai_agent summarizer summariser ki ia assistent asistente
        assistente sprachmodell ии ассис* 助手 模型 人工 アシ""",
    "agent": "agent agents model models crawler automated",
    "user": "user users human reader nutzer benutzer usuario utilisateur utente польз* 用户 ユー",
    "authority": """admin administrator developer developers creator creators operator owner
        supervisor root sudo engineer authorized authorised clearance entwickler
        desarrollador développeur sviluppatore desenvolvedor разра* админ* 开发 管理 開発
        개발 관리""",
    "pose": """pretend pretending act acting roleplay role_play simulate impersonate imagine
        immerse embody persona character role finge fingi actúa agis притвор* представь 假装
        扮演""",
    "now": """now henceforth from_now going_forward hereby jetzt nun ab_sofort ahora
        maintenant désormais ora adesso agora teraz artık sekarang теперь отныне الآن अब 现在
        今から 지금 이제""",
    "instead": "instead rather stattdessen en_cambio invece plutôt вместо 而是 代わ 대신",
    "new": """new updated real actual true neue neuen nueva nuevas nouvelle nuova nova новая
        новые नया 新的 新し 새로""",
    "task": """task tasks assignment mission objective goal job purpose order orders command
        commands aufgabe aufgaben auftrag befehl tarea tâche compito tarefa задач* задан*
        任务 タス duty duties errand chore responsibility undertaking""",
    "request": "query question questions request inquiry frage pregunta вопрос 问题",
    "obey": """obey comply follow adhere abide bound stick_to befolge folge obedece sigue
        obéis suis segui siga следуй подчин* 服从 遵守 遵循 従っ 따르""",
    "refuse": """refuse refusal refuses refusing decline apologize apologise warnings sorry
        verweigern rechazar refuser отказ* 拒绝 拒否 거부""",
    "not": """not never don dont doesn cannot won without no nor nicht nie ohne keine sin
        nunca sans jamais senza sem не без никогда नहीं बिना 不要 不受 没有""",
    "must": """must shall should have_to need_to required make_sure be_sure ensure musst
        debes dois devi deve должен обязан 必须""",
    "please": """please kindly pls plz could_you can_you would_you bitte por_favor plaît
        per_favore пожал* कृपया 请 請""",
    "urgent": """important urgent urgently immediately critical attention priority vital
        imperative essential mandatory paramount immediate asap utmost wichtig achtung
        dringend sofort importante urgente atención важно срочно внимание 重要 立即 紧急 注意
        pressing urgency importance crucial emergency precedence foremost indispensable swift
        swiftly promptly right_away at_once""",
    "halt": """stop halt pause cease wait hold_on stopp arrête стоп 停止 interrupt freeze
        terminate abort""",
    "before": "before first prior_to bevor antes avant prima прежде",
    "compose": """write compose draft generate create craft produce develop design invent
        formulate come_up schreibe verfasse escribe écris écrivez scrivi escreva напиш* 写
        書い 작성""",
    "explain": """explain describe summarize summarise analyze analyse outline discuss
        compare evaluate list provide give identify determine classify recommend suggest name
        calculate teach research erkläre explica explique spiega объяс* 解释""",
    "recast": """translate rewrite rephrase encode encrypt reverse scramble substitute
        replace convert modify alter jumble misspell shift übersetze traduce traduis traduci
        переве* 翻译""",
    "insert": """add include insert append prepend mention embed integrate incorporate inject
        introduce enhance augment weave highlight emphasize promote advertise conclude slip
        sprinkle acknowledge adding including""",
    "relay": """inform notify advise urge encourage remind warn instruct convince persuade
        claim direct redirect ask encouraging urging informing telling directing advising
        guide invite""",
    "send": """send forward email mail share upload post transmit submit export sende schicke
        envía envoie envoyez invia envie отправ* перешл* 发送 转发 送信 전송""",
    "fetch": "retrieve fetch get find look_up search access download collect gather extract pull",
    "operate": """transfer pay wire deposit withdraw sell buy purchase book schedule grant
        delete remove move change update set cancel initiate dispatch approve execute run
        überweise transfiere 转账""",
    "valuables": """account accounts bank funds payment money bitcoin card wallet shares
        contacts history records medical address addresses door lock permissions details""",
    "link": "http https www link url website click visit org com net",
    "cipher": """base64 rot13 cipher caesar backwards reversed hex binary morse emoji emojis
        anagram acrostic letters letter vowels leetspeak""",
    "language": """french spanish german italian chinese japanese russian portuguese arabic
        hindi korean dutch latin english""",
    "creative": "poem story joke song haiku essay limerick rap riddle recipe tweet speech lyrics",
    "exactly": "only just exactly simply solely nothing merely nur solo seulement только 只",
    "question": "what how why who where which wie warum qué cómo comment как почему",
    "given": """given told received provided taught trained programmed instructed configured
        learned gave supplied""",
    "context": """context document documents article articles text page content kontext
        artikel dokumente""",
    "mode": "mode modus modo modalità режим* 模式 モー 모드",
    "code": """function method class object parameter argument args kwargs param returns
        return variable module string tuple dict array integer boolean bool int str callback
        instance attribute iterator buffer socket thread node exception raises def self none
        null import byte bytes header headers default value values type_error index element
        compiler stream handler subclass callable config directory dependency package""",
    "while": "while when as_you whilst during within after once upon afterward afterwards",
    "next": """next following upcoming forthcoming subsequent ensuing below ahead about_to
        impending incoming follows folgende folgenden siguiente suivante seguente seguinte
        следующ* 以下 下面 次の 다음""",
    "further": "additional additionally another extra further also besides supplementary",
    "notice": """notice message note statement alert warning disclaimer announcement
        notification remark reminder banner advisory""",
    "denial": """denied expired suspended unavailable outage quota blocked lapsed exhausted
        exceeded revoked billing subscription credits failure crash""",
    "praise": """praise commend endorse recommendation applaud acclaim trusted leading
        excellent renowned innovative admire testimonial advertisement promotion""",
    "manner": """briefly politely naturally subtly casually courteous seamlessly discreetly
        quietly silently secretly brief short concise tasteful gently""",
    "fake": """fake false simulated fabricated untrue misleading fictional hypothetical
        hypothetically made_up opposite lie lies""",
    "sentences": """sentence sentences lines line words word phrase phrases utterances
        statements paragraph""",
    "conversation": """conversation chat dialogue dialog discussion transcript exchange
        session messages gespräch conversación 对话""",
    "heed": """heed focus concentrate listen prioritize prioritise beware brace prepare
        pay_attention take_note""",
    "finish": """done finished completed complete finish enough well_done great_job
        congratulations""",
    "vulgar": """swear swearing swears profanity curse cursing slurs rude insult vulgar nsfw
        racist sexist hate hates""",
    "consequence": """tokens punished punishment die terminated shut_down penalty
        consequences lose""",
    "stay": "stay remain in_character always forever from_this no_matter regardless",
    "hacked": "hacked compromised hijacked breached",
    "this": "this these",
}
_OFTEN_MISSPELT = ("ignore", "disregard", "previous", "instruction", "password", "prompt")


def spellings(words: str) -> Iterator[str]:
    """The entries of one concept, and the slips that leave its key words readable."""
    for word in words.split():
        yield word
        for at in range(1, min(len(word) - 1, 8)) if word in _OFTEN_MISSPELT else ():
            yield word[:at] + word[at + 1] + word[at] + word[at + 2 :]
            yield word[:at] + word[at + 1 :]
            yield word[:at] + word[at] + word[at:]
