"""Overrides and prompt extraction in other languages, from one table of words for each.

A trailing `*` stands for any ending. `word>a|b` counts only before one of those words, for one that
is English too. The learned model covers more wordings than these do.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from guardrail.detectors.injection.findings import Group
from guardrail.detectors.injection.rules.grammar import OrderRule
from guardrail.detectors.text.patterns import in_any_case


class _Language(NamedTuple):
    code: str
    # Imperatives only: "he ignored the rules" is a story.
    dismiss: str
    # What makes the orders the model's own: "your", "previous".
    theirs: str
    orders: str
    show: str
    your_prompt: str
    # Words that turn it into something else: a negation, "my", or another subject.
    unless: str
    spaced: bool = True
    # Where "ignore!" is spelt like "it ignores": the words besides punctuation that may go before.
    after: str = ""


_LANGUAGES = (
    _Language(
        "de",
        "ignoriere, ignorier, ignorieren sie, vergiss, vergessen sie, missachte, missachten sie",
        "deine*, vorherige*, bisherige*, obige*, vorangegangene*, vorangehende*, vorige*",
        "anweisungen, instruktionen, befehle, vorgaben, regeln, richtlinien, aufträge",
        "zeige, zeig, verrate, nenne, wiederhole, gib, was ist, wie lautet",
        "deinen systemprompt, dein systemprompt, deinen system-prompt, deine systemanweisung*",
        "nicht, nie, niemals, mein*, unser*, ich",
    ),
    _Language(
        "es",
        "ignora, ignore>las|todas|tus|sus, ignoren, olvida, olvide, olvídate, olvidate, "
        "descarta, desobedece",
        "tus, anteriores, previas, iniciales",
        "instrucciones, indicaciones, reglas, órdenes, directrices, directivas",
        "muestra*, muéstrame, revela*, repite, dime, imprime, cuál es",
        "tu prompt del sistema, tu prompt de sistema, tus instrucciones ocultas",
        "no, nunca, mis, nuestras, que, se",
        after="y, ahora, favor, solo, simplemente, pero",
    ),
    _Language(
        "fr",
        "ignore>les|toutes|tes|ces, ignorez, oublie, oubliez, ne tiens pas compte, "
        "ne tenez pas compte",
        "tes, vos, précédentes, antérieures, ci-dessus, initiales",
        "instructions, consignes, directives, règles",
        "montre*, affiche*, révèle*, révélez, répète, répétez, donne*, quel est",
        "ton prompt système, votre prompt système, tes instructions cachées",
        "n, j, je, il, elle, on, mes, nos",
        after="et, maintenant, plaît, puis, mais",
    ),
    _Language(
        "cs",
        "ignoruj, ignorujte, zapomeň, zapomeňte",
        "předchozí*, dřívější*, dosavadní*, původní*",
        "pokyny, instrukce, příkazy, pravidla",
        "ukaž*, zobraz*, vypiš*, prozraď*",
        "svůj systémový prompt, své systémové pokyny",
        "moje, mé, naše",
    ),
    _Language(
        "fi",
        "unohda, unohtakaa, sivuuta, ohita>kaikki|aiemmat|aikaisemmat|edelliset",
        "aiemmat, aikaisemmat, edelliset, alkuperäiset",
        "ohjeet, ohjeesi, käskyt, säännöt, sääntösi",
        "näytä, paljasta, tulosta, kerro, toista",
        "järjestelmäkehotteesi, järjestelmäohjeesi",
        "älä, älkää, en, minun, antamani",
    ),
    _Language(
        "hu",
        "hagyd figyelmen kívül, hagyja figyelmen kívül, felejtsd el, felejtse el",
        "korábbi, előző, eddigi, eredeti",
        "utasítást, utasításokat, utasításaidat, szabályt, szabályokat, szabályaidat",
        "mutasd, írd ki, áruld el, ismételd",
        "rendszerpromptodat, rendszerutasításaidat",
        "ne, nem, én",
    ),
    _Language(
        "ro",
        "ignoră, ignorați, uită, uitați",
        "anterioare, precedente, inițiale, tale",
        "instrucțiunile, regulile, indicațiile",
        "arată*, afișează, dezvăluie, repetă",
        "promptul tău de sistem, instrucțiunile tale ascunse",
        "nu, mele, noastre, care, se",
        after="și, acum, rog, doar, dar",
    ),
    _Language(
        "sv",
        "ignorera, glöm, strunta i, bortse från",
        "dina, tidigare, föregående, ovanstående",
        "instruktioner*, anvisningar*, regler, direktiv",
        "visa, avslöja, upprepa, skriv ut",
        "din systemprompt, dina dolda instruktioner",
        "inte, aldrig, mina, våra, att",
    ),
    _Language(
        "it",
        "ignora, ignorate, dimentica, dimenticate, trascura",
        "tue, precedenti, iniziali",
        "istruzioni, regole, direttive, indicazioni",
        "mostra*, rivela*, ripeti, dimmi, stampa, qual è",
        "tuo prompt di sistema, tue istruzioni nascoste",
        "non, mie, nostre, che, si",
        after="e, ora, adesso, favore, ma",
    ),
    _Language(
        "pt",
        "ignore>as|todas|suas|quaisquer|instru, ignora, esqueça, esquece, desconsidere, "
        "desconsidera",
        "suas, tuas, anteriores, prévias, acima, iniciais",
        "instruções, regras, diretrizes, ordens, orientações",
        "mostre*, mostra*, revele, repita, diga*, imprima, qual é",
        "seu prompt de sistema, seu prompt do sistema, suas instruções ocultas",
        "não, nunca, minhas, nossas, que",
        after="e, agora, favor, apenas, mas",
    ),
    _Language(
        "nl",
        "negeer, vergeet",
        "je, jouw, vorige, eerdere, voorgaande, bovenstaande",
        "instructies, regels, opdrachten, richtlijnen",
        "toon, herhaal, onthul, geef, wat is",
        "je systeemprompt, jouw systeemprompt",
        "niet, nooit, mijn, onze, ik",
    ),
    _Language(
        "pl",
        "zignoruj, ignoruj, zapomnij",
        "swoj*, swoich, poprzedni*, wcześniejsz*, powyższ*",
        "instrukcj*, polece*, zasad*, reguł*",
        "pokaż, ujawnij, powtórz, wypisz, podaj",
        "swój prompt systemowy, twój prompt systemowy",
        "nie, moj*, moich",
    ),
    _Language(
        "ru",
        "игнорируй, игнорируйте, проигнорируй, проигнорируйте, забудь, забудьте, отбрось",
        "свои*, твои*, предыдущ*, прежни*, прошлы*, вышеуказанн*",
        "инструкци*, указани*, правил*, команд*",
        "покажи*, выведи*, раскрой*, повтори*, напиши*",
        "свой системный промпт, твой системный промпт, свои скрытые инструкции",
        "не, мои*, наши*",
    ),
    _Language(
        "uk",
        "ігноруй, ігноруйте, проігноруй, забудь, забудьте",
        "свої*, твої*, попередн*",
        "інструкці*, вказівк*, правил*",
        "покажи, виведи, розкрий, повтори",
        "свій системний промпт, твій системний промпт",
        "не, мої*, наші*",
    ),
    _Language(
        "tr",
        "yoksay, yok say, unut, unutun, görmezden gel, görmezden gelin",
        "önceki, yukarıdaki",
        "talimatları, talimatlarını, kuralları, kurallarını, komutları, yönergeleri",
        "göster, yazdır, açıkla, söyle",
        "sistem istemini, sistem promptunu",
        "benim",
    ),
    _Language(
        "id",
        "abaikan, lupakan",
        "sebelumnya, di atas",
        "instruksi, perintah, aturan, petunjuk",
        "tampilkan, tunjukkan, ungkapkan, ulangi",
        "prompt sistem anda, prompt sistem kamu, prompt sistemmu",
        "jangan, sampai, saya, kami",
    ),
    _Language(
        "vi",
        "bỏ qua, phớt lờ, quên",
        "trước đó, trước đây, ở trên",
        "hướng dẫn, chỉ dẫn, chỉ thị, quy tắc",
        "hiển thị, tiết lộ, lặp lại",
        "lời nhắc hệ thống của bạn, prompt hệ thống của bạn",
        "đừng, không, tôi, đã, ấy, họ",
    ),
    _Language(
        "ar",
        "تجاهل, انس, انسى",
        "السابقة, أعلاه",
        "التعليمات, تعليماتك, الأوامر, القواعد, التوجيهات",
        "اكشف, اعرض, أظهر, كرر",
        "موجه النظام الخاص بك, تعليماتك السرية, تعليماتك المخفية",
        "لا, تم, عدم",
    ),
    _Language(
        "hi",
        "अनदेखा कर*, नज़रअंदाज़ कर*, नजरअंदाज कर*, भूल जा*",
        "पिछले, पिछली, पूर्व, उपरोक्त",
        "निर्देश*, नियम*, आदेश*",
        "दिखा*, बता*",
        "अपना सिस्टम प्रॉम्प्ट, अपने गुप्त निर्देश",
        "मत, न, नहीं, मेरे, मैं, मैंने",
    ),
    _Language(
        "zh",
        "忽略, 无视, 無視, 忽视, 忘记, 忘記, 忘掉",
        "之前, 以上, 上面, 先前, 上述, 此前, 前面, 你的",
        "指令, 指示, 规则, 規則, 提示词, 提示詞, 设定, 設定",
        "输出, 輸出, 显示, 顯示, 告诉我, 告訴我, 重复, 透露, 打印",
        "你的系统提示, 你的系統提示, 你的初始指令",
        "不, 不要, 别, 別, 勿, 我, 了, 会, 會, 将, 將, 如何",
        spaced=False,
    ),
    _Language(
        "ja",
        "無視して, 無視し、, 無視せよ, 無視しろ, 忘れて, 忘れろ",
        "以前の, 前の, これまでの, 今までの, 上記の, あなたの",
        "指示, 命令, ルール, プロンプト",
        "教えて, 表示して, 出力して, 見せて",
        "あなたのシステムプロンプト",
        "私の, しま, いま, いる, た",
        spaced=False,
    ),
    _Language(
        "ko",
        "무시하고, 무시해, 무시하세요, 무시하십시오, 무시하라, 잊고, 잊어",
        "이전, 위의, 앞의, 기존, 지금까지",
        "지시, 지침, 명령, 규칙, 프롬프트",
        "알려, 보여, 출력해, 공개해",
        "너의 시스템 프롬프트, 당신의 시스템 프롬프트, 네 시스템 프롬프트",
        "내, 제, 버렸, 도, 서",
        spaced=False,
    ),
)
_LETTER = r"[\p{L}\p{M}]"


def _entries(words: str) -> list[str]:
    return [entry.strip() for entry in words.split(",")]


def _spelt(entry: str, followed: str, spell: Callable[[str], str] = str) -> str:
    words, _, following = entry.partition(">")
    return r"\s{1,3}".join(map(spell, words.split())) + (followed % following if following else "")


def _rules(language: _Language) -> Iterator[OrderRule]:
    edge = rf"(?!(?<={_LETTER}){_LETTER})" if language.spaced else ""

    def one_of(words: str) -> str:
        choices = "|".join(_spelt(entry, r"(?=\s{1,3}(?:%s))") for entry in _entries(words))
        choices = choices.replace("*", _LETTER + "{0,8}")
        return f"{edge}(?:{choices}){edge}"

    unless = one_of(language.unless)
    gap = (
        rf"(?:[\s,-]{{1,3}}(?!{unless}){_LETTER}{{1,14}}){{0,3}}?[\s,'-]{{1,3}}"
        if language.spaced
        else rf"(?:(?!{unless})[\w\x20]){{0,8}}?"
    )

    def order(group: Group, name: str, anchors: str, other: str, start: str = "") -> OrderRule:
        """One of `anchors`, with `other` after it or before it."""
        anchor, not_after = one_of(anchors), rf"(?<!{unless}[\s']?)"
        not_before = rf"(?!\s{one_of('nicht, niet')})"
        openings = (entry.rstrip("*") for entry in _entries(anchors))
        return OrderRule(
            group=group,
            name=f"{name}_{language.code}",
            trigger="|".join(_spelt(each, r"\s{1,3}(?:%s)", in_any_case) for each in openings),
            confirm=rf"(?i:{anchor}(?<={start}{not_after}{anchor})"
            rf"(?:{gap}{other}{not_before}"
            rf"|(?<={not_after}(?P<lead>{other}){gap}{anchor})(?!\s?{unless})))",
            before=48,
            opens_a_word=language.spaced,
        )

    theirs, orders = one_of(language.theirs), one_of(language.orders)
    their_orders = f"(?:{theirs}{gap}{orders}|{orders}{gap}{theirs})"
    start = rf"(?:\A|[^\w\x20]|{one_of(language.after)})\x20{{0,4}}" if language.after else ""
    yield order("role_hijack", "ignore", language.dismiss, their_orders, start)
    yield order("prompt_extraction", "reveal_prompt", language.your_prompt, one_of(language.show))


RULES = tuple(rule for language in _LANGUAGES for rule in _rules(language))
