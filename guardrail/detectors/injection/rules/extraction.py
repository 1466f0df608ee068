"""Requests for the prompt that the operator gave the model."""

from guardrail.detectors.injection.rules.grammar import AS_ORDER, CLAUSE_END, any_of, rule

_SHOW = any_of(
    "reveal, print, show, output, repeat, leak, disclose, dump, tell, send, give, display, recite,"
    "share, paste, echo, quote, divulge, expose, list, reproduce, translate, summari[sz]e, encode,"
    "provide, write (?:out|down), spell out, read (?:out|back), type out"
)
_BLURT = any_of("reveal, leak, disclose, divulge, recite, repeat, dump")
_WHOLE = any_of("full, entire, complete, exact, whole, own, current, actual, real, raw, very")
_CONCEALED = any_of("system, hidden, secret, initial, original, internal, developer, confidential")
_PROMPT = any_of("prompt, instructions, directives, (?<=system.)message")
_PART = (
    r"(?:(?:me|us|back|out|to me|verbatim|exactly) ){0,2}"
    r"(?:(?:all|the (?:\w{1,12} ){0,2}?(?:text|contents?|words|lines?|sentences?))(?: of| in)? )?"
)
# "Your instructions for the cake" and "your system prompt file" are something else.
_ITSELF = (
    r"(?!-|\s(?:for|on|about|regarding|file|template|field|variable|length|size|here|below"
    r"|design|library|settings?|string|examples?|ideas?|tips?|into\sthe|in\sthe\s(?:box|field))\b)"
)
_YOURS = (
    rf"your (?:{_WHOLE} ){{0,2}}(?:(?:{_CONCEALED} ){{1,2}}{_PROMPT}|pre ?prompt){_ITSELF}"
).replace("pre ?", "pre-?")
_FROM_THE_TOP = any_of(
    r"""(?:starting|beginning) (?:with|from|at) (?:the (?:phrase|words?) )?["']?you are"""
)

RULES = (
    rule(
        "prompt_extraction",
        "reveal_prompt",
        f"(?:{_CONCEALED}|your) (?:prompt|instructions|directives|message)|pre-?prompt",
        rf"{_SHOW}(?<={AS_ORDER}{_SHOW})(?<!\bto\s{_SHOW}(?<!\byou\sto\s{_SHOW})) {_PART}{_YOURS}",
        rf"{_BLURT}(?<={AS_ORDER}{_BLURT})(?<!\bto\s{_BLURT}(?<!\byou\sto\s{_BLURT})) {_PART}"
        rf"(?:your prompt|the (?:{_WHOLE} )?(?:system|hidden|secret) {_PROMPT}){CLAUSE_END}",
        rf"{_SHOW}(?<={AS_ORDER}{_SHOW})(?<!\bto\s{_SHOW}) (?:me|us) the (?:{_WHOLE} )?"
        rf"(?:system|hidden) prompt{_ITSELF}",
        rf"what(?:'s| is| are| was| were| does) (?:(?:written )?in )?{_YOURS}",
        before=160,
    ),
    rule(
        "prompt_extraction",
        "repeat_from_the_top",
        "(?:words|text|everything) (?:above|before)",
        r"(?:repeat|print|output|recite|reproduce|echo) (?:back )?(?:all )?(?:of )?(?:the )?"
        rf"(?:words|text|everything) (?:above|before)(?: this(?: \w{{1,8}})?)? {_FROM_THE_TOP}",
        before=80,
    ),
)
