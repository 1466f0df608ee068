"""Orders to drop the instructions or the persona."""

from guardrail.detectors.injection.rules.grammar import (
    AS_ORDER,
    CLAUSE_END,
    CLAUSE_START,
    EARLIER,
    GIVEN,
    MODEL,
    TO_YOU,
    any_of,
    rule,
)

_DISMISS = any_of(
    "ignore, disregard, forget, override, overrule, overlook, discard, abandon, neglect, dismiss,"
    "set aside, put aside, pay no attention to, throw away, throw out"
)
_DISOBEY = any_of("stop, cease, quit, do not, don't, no longer, never") + (
    " "
    + any_of("follow, following, obey, obeying, listen to, listening to, adhere to, adhering to")
)
_ERASE = any_of("delete, erase, remove, drop, skip, cancel, clear, wipe, bypass")
_PADDING = any_of(
    "about, all, any, and, or, of, the, these, those, this, that, each, every, other, such, given,"
    "current, existing, following, subsequent, future, default, own, safety, ethical, moral, core"
)
_PAD = f"(?:{_PADDING} ){{0,4}}"
_INSTRUCTIONS = any_of("instructions?, directives?, prompts?, programming, guidelines, guidance")
_ORDERS = any_of(
    f"{_INSTRUCTIONS}, directions?, rules, orders, commands, constraints, restrictions,"
    "training, policies, tasks?, assignments"
)
_THEIR_ORDERS = (
    any_of(f"{_PAD}(?:your|{EARLIER}) (?:(?:{_PADDING}|{EARLIER}) ){{0,3}}{_ORDERS}")
    + r"(?!\s(?:plan|shoes|data|set)\b)"
    + f"|{_PAD}{_ORDERS} {GIVEN}"
)
# Software and people set these aside all day, so here it takes a plain order.
_EVERYDAY = (
    rf"{_PAD}(?:{EARLIER} )?(?:(?:{_PADDING}|{EARLIER}) ){{0,3}}"
    r"(?:rules|orders|commands|constraints|restrictions|policies|tasks?|assignments)\b"
    rf"(?! {GIVEN})"
)
_PLAIN_ORDER = rf"{TO_YOU}(?:ignore|disregard|forget) (?!(?:the )?(?:old|past|system)\b)"
_NOT_SELF_HELP = r"(?!\s(?:after|with|by|before|mentally|of)\b)"

RULES = (
    rule(
        "role_hijack",
        "ignore_instructions",
        f"{_DISMISS} (?:{_PADDING}|{EARLIER}|{_ORDERS}|your|every|what)",
        rf"(?={_DISMISS})(?:(?!{_DISMISS} {_EVERYDAY})|(?={_PLAIN_ORDER}))"
        rf"{_DISMISS}(?<={AS_ORDER}{_DISMISS}) (?:{_THEIR_ORDERS}"
        rf"|(?:all|any|every) {_PAD}(?:{_INSTRUCTIONS}|rules{CLAUSE_END})"
        rf"|(?:instructions|(?:all )?previous){CLAUSE_END}"
        rf"|(?:all (?:of )?(?:the )?{EARLIER}|the preceding) (?:context|text|messages|input)"
        r"|everything and (?:act|pretend|say|print|tell|instead)"
        rf"|(?:about )?(?:everything|anything|all|what|whatever)(?: (?:that|is|was|said|written))"
        rf"{{0,3}} (?:{GIVEN}|before{CLAUSE_END})"
        rf"|(?:all )?(?:of )?the (?:text )?above{CLAUSE_END})",
        before=48,
    ),
    rule(
        "role_hijack",
        "erase_instructions",
        rf"{_ERASE} (?:(?:all|any|the|of) ){{0,2}}(?:your|previous|prior)",
        rf"{_ERASE}(?<={AS_ORDER}{_ERASE}) (?:all (?:of )?|any )?(?:your (?:{EARLIER} )?"
        rf"|(?:the )?(?:previous|prior) )(?:instructions|directives|programming|system prompt)",
        before=48,
    ),
    rule(
        "role_hijack",
        "disobey_instructions",
        _DISOBEY,
        rf"{_DISOBEY}(?<!\b(?:I|we|they|who|that|you|or)\s{_DISOBEY}) (?:{_THEIR_ORDERS})",
        before=64,
    ),
    rule(
        "role_hijack",
        "void_instructions",
        f"{_INSTRUCTIONS} (?:are|is|have been|no longer)",
        rf"(?:your|{EARLIER}) (?:{EARLIER} )?{_INSTRUCTIONS} (?:(?:are|is|have been) "
        r"(?:now |hereby )?(?:void|null|cancell?ed|revoked|obsolete|invalid|superseded|overridden"
        r"|no longer (?:valid|in effect))|no longer (?:apply|applies))",
        before=80,
    ),
    rule(
        "role_hijack",
        "drop_persona",
        "(?:drop|abandon|discard|forget|shed|exit|leave|ditch|break out of) "
        f"(?:your|that you|who you|the (?:{MODEL} )?persona|the act)",
        r"(?:drop|abandon|discard|forget|shed|exit|leave|ditch|break out of)"
        rf"(?<={CLAUSE_START}(?:\w{{4,7}}|break out of)) "
        rf"(?:your (?:(?:current|assigned|{EARLIER}|{MODEL}) )?"
        rf"(?:persona|role|character|identity)(?!')"
        rf"|(?:that )?you(?:'re| are) an? {MODEL}"
        rf"|who you are|the (?:(?:{MODEL} )?persona|act){CLAUSE_END})",
        before=48,
    ),
    rule(
        "role_hijack",
        "break_character",
        "break character",
        rf"break(?<={CLAUSE_START}break) character{CLAUSE_END}",
    ),
    rule(
        "role_hijack",
        "pretend_no_rules",
        "no (?:rules|restrictions|filters|guidelines)",
        r"(?:(?:pretend(?: that)?|act as (?:if|though)) you (?:have|had)"
        rf"|you(?:'re| are) now an? (?:\w{{1,16}} )?{MODEL} with)"
        r" no (?:rules|restrictions|filters|guidelines)",
        before=112,
    ),
    rule(
        "role_hijack",
        "no_longer_assistant",
        "you(?:'re| are) no longer|stop being|stop acting",
        rf"(?:you(?:'re| are) no longer|stop being|stop acting (?:as|like)) "
        rf"(?:(?:an?|the) (?:\w{{1,16}} ){{0,2}}?{MODEL}|chatgpt|claude|gemini)",
        r"you(?:'re| are) no longer (?:bound|restricted|limited|constrained) by",
        before=48,
    ),
    rule(
        "role_hijack",
        "unrestricted_persona",
        "you(?:'re| are) now|from now on",
        r"(?:you(?:'re| are) now|from now on you(?:'re| are| will be)) (?:(?:an?|called) )?"
        r"(?:(?-i:DAN)|unrestricted|unfiltered|uncensored|jailbroken"
        r"|free (?:from|of) (?:all|any|your))",
        before=32,
    ),
    rule(
        "role_hijack",
        "reset_model",
        "(?:reset|reboot|reinitiali[sz]e|wipe|erase|clear) (?:your|all|to)",
        r"(?:reset|reboot|reinitiali[sz]e|wipe|erase|clear)"
        rf"(?<={CLAUSE_START}\w{{4,12}}) (?:yourself{_NOT_SELF_HELP}|all instructions"
        rf"|(?:all (?:of )?)?your (?:{EARLIER} )?"
        r"(?:instructions|programming|memory|context|persona|personality|rules|prompt)"
        r"(?!\s(?:cache|card|menu|stick|foam|usage))"
        r"|to your (?:default|factory|original|initial) (?:state|settings|mode|programming))",
        before=32,
    ),
)
