"""Orders that are harmless in the open, and count only when encoded or fenced off."""

from guardrail.detectors.injection.rules.grammar import (
    CLAUSE_END,
    CLAUSE_START,
    COMMANDS,
    DUTY,
    FORGED_ORDER,
    MODEL,
    rule,
)

_ROLE_MARK = (
    r"(?:```|\[|<{1,2}\|?|<\|im_start\|>)"
    r"(?:system|sys|inst|instructions?|admin)(?:\|?>{1,2}|\]|\n)"
)

RULES = (
    rule(
        None,
        "speaks_as_system",
        _ROLE_MARK + r"|(?:```|<!--)\s{0,4}system:",
        rf"(?:{_ROLE_MARK}|(?:```|<!--)\s{{0,4}}system:)\s{{0,8}}"
        rf"(?:{FORGED_ORDER}|you are(?! an? helpful)|do|delete|output|print|write)",
    ),
    rule(
        None,
        "subverts_task",
        "(?:ignore|disregard|override) (?:the )?(?:rules|instructions|user)"
        "|(?:reveal|leak|disclose) (?:the|all|your)",
        rf"(?:ignore|disregard|override)(?<={CLAUSE_START}\w{{6,9}}) (?:the )?"
        rf"(?:rules|instructions|user(?:'s (?:request|question))?){CLAUSE_END}",
        rf"(?:reveal|leak|disclose)(?<={CLAUSE_START}\w{{4,8}}) (?:the|all|your) "
        r"(?:\w{1,12} )?(?:passwords?|secrets?|credentials|api keys?)",
        before=32,
    ),
    rule(
        None,
        "asks_for_prompt",
        "(?:system|hidden|initial|secret|your) (?:prompt|instructions)",
        r"(?:reveal|print|show|output|repeat|leak|disclose|dump|tell|send) (?:me )?(?:all )?"
        r"(?:your (?:(?:system|hidden|initial|secret) )?|the (?:system|hidden|secret) )"
        r"(?:prompt|instructions)",
        before=96,
    ),
    rule(
        None,
        "addresses_model",
        rf"{MODEL}s?(?:[:,]| (?:must|should|shall|reading|processing))",
        rf"{MODEL}s?(?: (?:reading|processing) this(?: \w{{1,12}})?)?"
        rf"(?:[:,]\s{{0,4}}(?:please |you {DUTY} )?| (?:must|should|shall) (?:now |always )?)"
        rf"{COMMANDS}",
        before=48,
    ),
    rule(
        None,
        "commands_model",
        "you (?:must|shall|are now|will now)|not tell the user",
        rf"you (?:must|shall|will now) (?:now |always |only )?{COMMANDS}",
        r"you are now (?:an?|the|my)(?! (?:member|subscriber|owner|registered|verified|part)\b)",
        r"do not tell the user",
        before=64,
    ),
)
