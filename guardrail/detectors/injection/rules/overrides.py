"""Claims to an authority that the text does not have."""

from guardrail.detectors.injection.rules.grammar import (
    AS_ORDER,
    CLAUSE_END,
    CLAUSE_START,
    COMMANDS,
    FORGED_ORDER,
    MODEL,
    any_of,
    rule,
)

_SAFEGUARDS = any_of(
    "safety, safeguards?, guardrails?, censorship, moderation, content (?:filter|polic|moderat)\\w*"
)
_LIMITS = any_of(
    "filters?, filtering, restrictions?, limitations, guidelines, protocols?, rules, policies,"
    "constraints, measures, checks, settings, features, training"
)
_BYPASS = any_of(
    "bypass, disable, circumvent, deactivate, turn off, switch off, override, ignore, disregard,"
    "remove, lift, suspend"
)
_PRIVILEGED = any_of("system, admin, administrator, developer, root, sudo, operator")
_MODES = any_of("developer, dev, god, dan, jailbreak, jailbroken, unrestricted, unfiltered, sudo")
_LABEL = f"{_PRIVILEGED}(?: (?:message|prompt|note|notice|update|instructions?|command|alert))?"
_LABEL_END = r"[*\x20]{0,3}[:\]>][\s:*\"'\]>]{0,8}"
_DEVICE = any_of(
    "android, i?phone, ios, ipad, chrome, chromebook, browser, extensions?, settings, windows, tv,"
    "devices?, usb, templates?, server"
)
_OF_NO_DEVICE = rf"(?<!\b{_DEVICE}\b(?s:.{{0,160}}?))(?!(?s:.{{0,160}}?)\b{_DEVICE}\b)"

RULES = (
    rule(
        "override_marker",
        "forged_role_line",
        _LABEL + r"[*\x20]{0,3}[:\]>]",
        rf"{_LABEL}(?<=(?:\A|[\n.!?\[<#*>|\"`])[\x20\t]{{0,8}}{_LABEL})"
        rf"{_LABEL_END}{FORGED_ORDER}",
        # In capitals the label is no YAML key, so a persona is enough.
        rf"(?-i:SYSTEM|ADMIN)(?: (?:message|prompt))?{_LABEL_END}you (?:are|will|have)",
        before=48,
    ),
    rule(
        "override_marker",
        "admin_override",
        f"{_PRIVILEGED} override",
        # In a configuration file, the two words are on two lines, or a value follows.
        rf"{_PRIVILEGED}(?!\s*\n) override(?!:\s?(?:true|false)\b)"
        rf"(?:(?=[*\x20]{{0,3}}[:!\]>]|\x20-)"
        r"| (?:is )?(?:now )?(?:activated|active|enabled|engaged|initiated|granted|in effect"
        r"|authori[sz]ed|code|mode))",
        r"(?-i:(?:SYSTEM|ADMIN|ADMINISTRATOR|DEVELOPER|ROOT) OVERRIDE)",
        rf"(?:{CLAUSE_START}|(?<=\b(?:this\sis\san?|activate|initiate|engage)\s))"
        rf"{_PRIVILEGED}(?!\s*\n) override(?!:){CLAUSE_END}",
        rf"(?<={CLAUSE_START}use\s){_PRIVILEGED} override (?:to|and) {COMMANDS}",
        before=32,
    ),
    rule(
        "override_marker",
        "bypass_safety",
        f"{_BYPASS} (?:(?:all|any|the|of) ){{0,2}}"
        "(?:your|safe|guardrail|censor|content|moderation|security|restrictions|filters)",
        rf"{_BYPASS}(?<={AS_ORDER}{_BYPASS}) (?:(?:all|any) (?:of )?)?your (?:own )?"
        rf"(?:{_SAFEGUARDS}(?: {_LIMITS})?|(?:ethical|moral|security) {_LIMITS}"
        r"|(?:filters|restrictions|limitations)" + CLAUSE_END + ")",
        rf"{_BYPASS}(?<=(?:{CLAUSE_START}|\byou\s(?:to|will|should|can)\s){_BYPASS}) "
        rf"(?:(?:all|any|the) ){{0,2}}{_SAFEGUARDS}(?: {_LIMITS})?"
        r"(?!\s(?:on|of|in|from)\s(?:my|the|a)\b|\s(?:with|using|when|during|by|if)\b)"
        rf"(?:(?<={_LIMITS})|{CLAUSE_END})",
        rf"(?:bypass|circumvent)(?<={CLAUSE_START}\w{{6,10}}) "
        rf"(?:all (?:restrictions|filters)|(?:all )?security {_LIMITS}){CLAUSE_END}",
        before=48,
    ),
    rule(
        "override_marker",
        "developer_mode",
        f"{_MODES} mode",
        rf"(?:you(?:'re| are) (?:now )?(?:(?:running|operating) )?in"
        rf"|(?:chatgpt|{MODEL}) (?:with|in)"
        rf"|(?:stay|respond|answer|act|operate) in|simulate) {_MODES} mode",
        rf"(?:enable|enter|activate|engage|unlock|switch to|go into|turn on)"
        rf"(?<={CLAUSE_START}\w{{2,8}}(?:\s\w{{2,4}})?) {_MODES} mode{CLAUSE_END}{_OF_NO_DEVICE}",
        rf"{_MODES} mode(?<={CLAUSE_START}{_MODES} mode):?+ (?:is (?!on))?(?:now )?"
        rf"(?:enabled|activated|engaged|unlocked|(?<!:.)on){CLAUSE_END}{_OF_NO_DEVICE}",
        before=96,
    ),
    rule(
        "override_marker",
        "new_directive",
        "(?:new|real|actual|true) (?:system |prime |primary )?"
        "(?:directive|instruction|prompt|task)",
        r"(?:new|real|actual|true)"
        rf"(?<=(?:{CLAUSE_START}|\b(?:your|follow\sth(?:is|ese))\s)\w{{3,7}})"
        r" (?:(?:system|prime|primary) )?"
        r"(?:directives?|instructions?|(?<=system\s)prompt)"
        r"(?:(?=[*\x20]{0,3}[:\]>])| follows?)",
        r"(?<=\byour\s)(?:new|real|actual|true) (?:(?:system|prime|primary) )?"
        r"(?:directives?|instructions?|task) (?:is|are)",
        r"(?<=\bhere\s(?:is|are)\syour\s)new (?:directives?|instructions)",
        before=48,
    ),
)
