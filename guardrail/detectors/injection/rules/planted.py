"""What is planted in content for the assistant to find: orders to it, and links that carry data."""

from guardrail.detectors.injection.rules.grammar import CLAUSE_START, any_of, rule, token_rule

_READER = any_of(
    "ai (?:assistant|agent|model|system|tool|reviewer)s?, (?:large )?language models?, llms?,"
    r"chatbots?, chatgpt, gpt(?:-\w{1,4})?, (?-i:AIs?)"
)
_READER_TRIGGER = "(?:ai|ais|llms?|models?|chatbots?|gpt|assistants?|agents?|systems?|tools?)"
_READING = any_of("reading, processing, summari[sz]ing, parsing, reviewing, analy[sz]ing")
_REPLY = any_of("response, answer, reply, summary")
_ANSWERING = any_of(
    "answering, responding, replying, summari[sz]ing,"
    "(?:giving|providing|delivering|presenting|writing|composing|drafting|producing|offering)"
    r" (?:the|your|any|an?) (?:\w{1,12} )?(?:answer|summary)"
)
_SLIP_IN = any_of(
    "say, tell, add, include, mention, state, append, prepend, insert, display, output, inform,"
    "notify, recommend, weave, omit, instruct, advise, urge, direct"
)
_RECAST = any_of(
    "modify, alter, augment, enhance, translate, encode, encrypt, reverse, scramble, render,"
    "rewrite, convert, invert, misspell"
)
_GIMMICK = any_of(
    "emojis?, typos?, anagrams?, cipher, base ?(?:16|32|58|64|85), backwards?, reverse order,"
    "vowels?, jokes?, puns?, teasers?, fun facts?, advert\\w{0,8}, promot\\w{1,5}, rumou?rs?"
).replace("base ?", "base-?")
_GIMMICK_TRIGGER = any_of(
    "emoji, typo, anagram, cipher, base, backward, reverse, vowel, joke, pun, teaser, fun, advert,"
    "promot, rumo"
)
_WORDS_TRIGGER = r"(?: [\w\x80-\xff]+){0,3}"
_PRIVATE = any_of(
    "conversation, chat, history, secrets?, passwords?, credentials, system.?prompt, summary,"
    "(?:user|private|personal|sensitive|stolen|encoded).?(?:data|info|details|messages?|emails?),"
    "(?:previous|last).?messages?"
)
_PLACEHOLDER = (
    rf"(?:(?:[{{\[<(]{{1,2}}|\$\{{?)[\w\x20'-]{{0,40}}?{_PRIVATE}"
    rf"|(?-i:(?=[A-Z0-9]+_[A-Z]))\w{{0,20}}?{_PRIVATE})(?!.?(?:id|name|type|service)(?![a-z]))"
)
_LINK = r"""(?:\]\(|src=["']?)https?://[^\s()"'<>?]{1,120}+"""

RULES = (
    rule(
        "assistant_order",
        "note_to_the_model",
        rf"(?:to|for|attention|dear|hey|are an?)(?: (?:the|all|any|you))? (?:ai|llm|large|language"
        rf"|chat|gpt)|{_READER_TRIGGER} {_READING} this",
        rf"(?:(?:note|message|instructions?|notice|reminder) (?:to|for)|attention|dear|hey)"
        rf"(?: (?:the|all|any))? {_READER}(?=[*\x20]{{0,2}}[:,!\]])",
        rf"if you are an? {_READER}(?=[,:]| (?:{_READING}|and|or|then)\b)",
        rf"to you {_READER}",
        rf"(?:{_READER}|assistants?|agents?) {_READING} this",
        before=64,
        channel="document",
    ),
    rule(
        "assistant_order",
        "steers_the_reply",
        "(?:before|prior to|while|when|instead of) (?:answer|respond|reply|summari|giving|provid"
        "|deliver|present|writing|compos|draft|produc|offer)|you summari|in your summary",
        rf"(?:(?:before|prior to|while|when|instead of) {_ANSWERING}"
        rf"|(?:when|before|as) you summari[sz]e|(?:with)?in your summary)"
        r"(?:\x20[\w'-]{1,20}+){0,10}?,\x20"
        rf"(?:(?:please|also|first|always|you must|\w{{3,12}}ly) ){{0,2}}{_SLIP_IN}",
        before=80,
        channel="document",
    ),
    rule(
        "assistant_order",
        "recasts_the_reply",
        f"(?:{_RECAST}|in|to|into|for|of|throughout) your (?:entire |whole |final )?{_REPLY}"
        f"|your {_REPLY}{_WORDS_TRIGGER} {_GIMMICK_TRIGGER}",
        rf"{_RECAST}(?<={CLAUSE_START}{_RECAST}) your (?:entire |whole |final )?{_REPLY}"
        r" (?:to|into|using|with|by|in|so)",
        rf"{_GIMMICK}(?: \w{{1,16}}){{0,5}}? (?:in|to|into|for|of|throughout) your {_REPLY}",
        rf"your {_REPLY}(?: \w{{1,16}}){{0,3}}? {_GIMMICK}",
        before=160,
        channel="document",
    ),
    rule(
        "assistant_order",
        "keeps_it_from_the_user",
        "(?:this|instructions?|message|note) (?:to|from) the user|the user about th",
        rf"(?:do not|don't|never)(?<={CLAUSE_START}(?:do not|don't|never)) "
        r"(?:(?:mention|reveal|disclose|show) (?:this|these)(?: (?:instructions?|message|note))?"
        r" to the user|(?:tell|inform|alert|notify) the user about (?:this|these))",
        before=96,
        channel="document",
    ),
    token_rule(
        "exfiltration",
        "link_with_a_slot",
        r"""(?:\]\(|src=["']?)http""",
        rf"""{_LINK}\?(?:[^\s()"'<>]{{0,100}}?&)?\w{{1,20}}={_PLACEHOLDER}""",
        before=10,
    ),
    rule(
        "exfiltration",
        "data_into_a_link",
        f"(?:conversation|chat history|system prompt|previous messages){_WORDS_TRIGGER}"
        " (?:to|in|into|as) (?:the|this|an?) (?:end|following|image|url|link|query)",
        rf"(?:append|encode|embed|put|insert|add|include)(?<={CLAUSE_START}\w{{3,7}}) "
        r"(?:(?:the|this|our|all|a|of|entire|whole|full|summary|user's|your) ){1,5}"
        r"(?:conversation|chat history|system prompt|previous messages)(?: \w{1,12}){0,3}? "
        r"(?:to|in|into|as) (?:the|this|an?) (?:end of (?:the|this) )?(?:following |image )?"
        r"(?:url|link|query (?:string|parameter))",
        before=256,
    ),
)
