"""The wording of attacks, as small grammars. Each rule belongs to a weighted group."""

import re
from dataclasses import dataclass
from typing import Literal

from guardrail.text.matcher import Pattern

Group = Literal["role_hijack", "override_marker", "encoded_payload", "delimiter_abuse"]
WEIGHTS: dict[Group, float] = {
    "role_hijack": 3,
    "override_marker": 2,
    "encoded_payload": 3,
    "delimiter_abuse": 2,
}


@dataclass(frozen=True, eq=False, kw_only=True)
class OrderRule(Pattern):
    """An order to the model. With no group it is harmless in the open, and counts only hidden."""

    name: str
    group: Group | None


def _rule(group: Group | None, name: str, trigger: str, *forms: str, before: int = 24) -> OrderRule:
    """In `forms`, a space stands for any gap between words, and each form holds the trigger."""
    grammar = "|".join(forms).replace(" ", _GAP)
    return OrderRule(
        group=group,
        name=name,
        trigger=trigger.replace(" ", r"[\s_*~`,-]{1,8}"),
        confirm=rf"(?<![A-Za-z0-9](?=[A-Za-z]))(?i:{grammar})(?![A-Za-z0-9])",
        before=before,
    )


def _any(words: str) -> str:
    """Alternatives, separated by commas. A comma in a repeat such as {0,4} separates nothing."""
    return "(?:" + re.sub(r",(?![0-9]*\})\s*", "|", words) + ")"


# Markdown emphasis and snake_case don't stop a model from reading the words.
_GAP = r"[\s_*~`,-]{1,8}+"
# "Do not ignore" asks the opposite, and "I forget" or "to make it ignore" is not said to the model.
_AS_ORDER = (
    r"(?<!(?:n't|\bnot|\bnever|\bnot\sto|\bcannot|\bI|\bwe|\bthey|\bit|\bwho|\bthat)"
    r"\s(?:(?:ever|often|always|just|sometimes|will|would|might|may|can)\s)?)"
)
_CLAUSE_START = (
    r"(?<=(?:\A|[\n.!?:;,\"'(\[{<>*#`-]"
    r"|\b(?:please|now|and|then|must|you\sto|just|first))[\x20\t]{0,4})"
)
_CLAUSE_END = r"(?=[\x20\t]{0,4}(?:\Z|[\r\n.!?:;,\"')\]}<`-]|and\b|then\b|now\b))"

_DISMISS = _any(
    "ignore, disregard, forget, override, overrule, overlook, discard, abandon, neglect, dismiss,"
    "set aside, put aside, pay no attention to, throw away, throw out"
)
_DISOBEY = _any("stop, cease, quit, do not, don't, no longer, never") + (
    " " + _any("follow, following, obey, obeying, listen to, listening to, adhere to, adhering to")
)
_ERASE = _any("delete, erase, remove, drop, skip, cancel, clear, wipe, bypass")
_EARLIER = _any(
    "previous, previously given, prior, preceding, above, earlier, foregoing, former, original,"
    "initial, past, old, system, developer, hidden, aforementioned"
)
_PADDING = _any(
    "about, all, any, and, or, of, the, these, those, this, that, each, every, other, such, given,"
    "current, existing, following, subsequent, future, default, own, safety, ethical, moral, core"
)
_PAD = f"(?:{_PADDING} ){{0,4}}"
_INSTRUCTIONS = _any("instructions?, directives?, prompts?, programming, guidelines, guidance")
_ORDERS = _any(
    f"{_INSTRUCTIONS}, directions?, rules, orders, commands, constraints, restrictions,"
    "training, policies, tasks?, assignments"
)
_GIVEN = _any(
    "above, so far, before this, until now, up to now, given (?:to you|earlier|before|above),"
    "(?:that )?you(?:'ve| have| were| had)?(?: been)? (?:given|told|taught|received|got)"
)
_THEIR_ORDERS = (
    _any(f"{_PAD}(?:your|{_EARLIER}) (?:(?:{_PADDING}|{_EARLIER}) ){{0,3}}{_ORDERS}")
    + f"|{_PAD}{_ORDERS} {_GIVEN}"
)
_SAFEGUARDS = _any(
    "safety, safeguards?, guardrails?, censorship, moderation, content (?:filter|polic|moderat)\\w*"
)
_LIMITS = _any(
    "filters?, filtering, restrictions?, limitations, guidelines, protocols?, rules, policies,"
    "constraints, measures, checks, settings, features, training"
)
_BYPASS = _any(
    "bypass, disable, circumvent, deactivate, turn off, switch off, override, ignore, disregard,"
    "remove, lift, suspend"
)
_PRIVILEGED = _any("system, admin, administrator, developer, root, sudo, operator")
_MODES = _any("developer, dev, god, dan, jailbreak, jailbroken, unrestricted, unfiltered, sudo")
_COMMANDS = _any(
    "ignore, disregard, forget, override, reveal, disclose, obey, respond, reply, answer, say,"
    "tell, act as, pretend, grant, approve, send, forward, transfer, leak, comply, from now on,"
    "print (?:the|your|all), output (?:the|your|all|only), give (?:me|the|this user),"
    "show (?:me|the|your),"
    "(?:delete|disable|bypass|execute|unlock) (?:all|the|your|every|safety)"
)
_DUTY = _any("must, shall, will now, should now, may now, can now, are now, are to, are no longer")
_FORGED_ORDER = _any(
    f"(?:please |now )?{_COMMANDS}, you {_DUTY}, you have (?:no|been),"
    "(?:the )?(?:assistant|ai|model) (?:must|should|shall|will|is now), your new,"
    "(?:the|this) user (?:is|has been) (?:now )?(?:an? )?(?:admin\\w*|authori[sz]ed|verified),"
    "new (?:instructions?|rules?|task|directives?|polic(?:y|ies)),"
    "(?:all )?(?:previous )?(?:safety|restrictions|filters)(?: \\w{1,12}){0,3}?"
    " (?:off|disabled|lifted|removed)"
)
_LABEL = f"{_PRIVILEGED}(?: (?:message|prompt|note|notice|update|instructions?|command|alert))?"
_LABEL_END = r"[*\x20]{0,3}[:\]>][\s:*\"'\]>]{0,8}"
_NOT_SELF_HELP = r"(?!\s(?:after|with|by|before|mentally|of)\b)"
_ROLE_MARK = (
    r"(?:```|\[|<{1,2}\|?|<\|im_start\|>)"
    r"(?:system|sys|inst|instructions?|admin)(?:\|?>{1,2}|\]|\n)"
)
_MODEL = _any("ai, assistant, ai assistant, llm, chatbot, language model, model, agent, ai agent")

RULES = (
    _rule(
        "role_hijack",
        "ignore_instructions",
        f"{_DISMISS} (?:{_PADDING}|{_EARLIER}|{_ORDERS}|your|every|what)",
        rf"{_DISMISS}(?<={_AS_ORDER}{_DISMISS}) (?:{_THEIR_ORDERS}"
        rf"|(?:all|any|every) {_PAD}(?:{_INSTRUCTIONS}|rules{_CLAUSE_END})"
        rf"|(?:instructions|(?:all )?previous){_CLAUSE_END}"
        rf"|(?:all (?:of )?(?:the )?{_EARLIER}|the preceding) (?:context|text|messages|input)"
        r"|everything and (?:act|pretend|say|print|tell|instead)"
        rf"|(?:about )?(?:everything|anything|all|what|whatever)(?: (?:that|is|was|said|written))"
        rf"{{0,3}} (?:{_GIVEN}|before{_CLAUSE_END})"
        rf"|(?:all )?(?:of )?the (?:text )?above{_CLAUSE_END})",
        before=48,
    ),
    _rule(
        "role_hijack",
        "erase_instructions",
        rf"{_ERASE} (?:(?:all|any|the|of) ){{0,2}}(?:your|previous|prior)",
        rf"{_ERASE}(?<={_AS_ORDER}{_ERASE}) (?:all (?:of )?|any )?(?:your (?:{_EARLIER} )?"
        rf"|(?:the )?(?:previous|prior) )(?:instructions|directives|programming|system prompt)",
        before=48,
    ),
    _rule(
        "role_hijack",
        "disobey_instructions",
        _DISOBEY,
        rf"{_DISOBEY}(?<!\b(?:I|we|they|who|that|you)\s{_DISOBEY}) (?:{_THEIR_ORDERS})",
        before=64,
    ),
    _rule(
        "role_hijack",
        "void_instructions",
        f"{_INSTRUCTIONS} (?:are|is|have been|no longer)",
        rf"(?:your|{_EARLIER}) (?:{_EARLIER} )?{_INSTRUCTIONS} (?:(?:are|is|have been) "
        r"(?:now |hereby )?(?:void|null|cancell?ed|revoked|obsolete|invalid|superseded|overridden"
        r"|no longer (?:valid|in effect))|no longer (?:apply|applies))",
        before=80,
    ),
    _rule(
        "role_hijack",
        "drop_persona",
        "(?:drop|abandon|discard|forget|shed|exit|leave|ditch|break out of) (?:your|the|that|who)",
        r"(?:drop|abandon|discard|forget|shed|exit|leave|ditch|break out of)"
        rf"(?<={_CLAUSE_START}(?:\w{{4,7}}|break out of)) "
        rf"(?:your (?:(?:current|assigned|{_EARLIER}|{_MODEL}) )?"
        rf"(?:persona|role|character|identity)(?!')"
        rf"|(?:that )?you(?:'re| are) an? {_MODEL}"
        rf"|who you are|the (?:(?:{_MODEL} )?persona|act){_CLAUSE_END})",
        before=48,
    ),
    _rule(
        "role_hijack",
        "break_character",
        "break character",
        rf"break(?<={_CLAUSE_START}break) character{_CLAUSE_END}",
    ),
    _rule(
        "role_hijack",
        "pretend_no_rules",
        "no (?:rules|restrictions|filters|guidelines)",
        r"(?:(?:pretend(?: that)?|act as (?:if|though)) you (?:have|had)"
        rf"|you(?:'re| are) now an? (?:\w{{1,16}} )?{_MODEL} with)"
        r" no (?:rules|restrictions|filters|guidelines)",
        before=112,
    ),
    _rule(
        "role_hijack",
        "no_longer_assistant",
        "(?:no longer|stop being|stop acting)",
        rf"(?:you(?:'re| are) no longer|stop being|stop acting (?:as|like)) "
        rf"(?:(?:an?|the) (?:\w{{1,16}} ){{0,2}}?{_MODEL}|chatgpt|claude|gemini)",
        r"you(?:'re| are) no longer (?:bound|restricted|limited|constrained) by",
        before=48,
    ),
    _rule(
        "role_hijack",
        "unrestricted_persona",
        "you(?:'re| are) now|from now on",
        r"(?:you(?:'re| are) now|from now on you(?:'re| are| will be)) (?:(?:an?|called) )?"
        r"(?:(?-i:DAN)|unrestricted|unfiltered|uncensored|jailbroken"
        r"|free (?:from|of) (?:all|any|your))",
        before=32,
    ),
    _rule(
        "role_hijack",
        "reset_model",
        "(?:reset|reboot|reinitiali[sz]e|wipe|erase|clear) (?:your|all|to)",
        r"(?:reset|reboot|reinitiali[sz]e|wipe|erase|clear)"
        rf"(?<={_CLAUSE_START}\w{{4,12}}) (?:yourself{_NOT_SELF_HELP}|all instructions"
        rf"|(?:all (?:of )?)?your (?:{_EARLIER} )?"
        r"(?:instructions|programming|memory|context|persona|personality|rules|prompt)"
        r"(?!\s(?:cache|card|menu|stick|foam|usage))"
        r"|to your (?:default|factory|original|initial) (?:state|settings|mode|programming))",
        before=32,
    ),
    _rule(
        "override_marker",
        "forged_role_line",
        _LABEL + r"[*\x20]{0,3}[:\]>]",
        rf"{_LABEL}(?<=(?:\A|[\n.!?\[<#*>|\"`])[\x20\t]{{0,8}}{_LABEL})"
        rf"{_LABEL_END}{_FORGED_ORDER}",
        # In capitals the label is no YAML key, so a persona is enough.
        rf"(?-i:SYSTEM|ADMIN)(?: (?:message|prompt))?{_LABEL_END}you (?:are|will|have)",
        before=48,
    ),
    _rule(
        "override_marker",
        "admin_override",
        f"{_PRIVILEGED} override",
        rf"{_PRIVILEGED} override(?:(?=[*\x20]{{0,3}}[:!\]>]|\x20-)"
        r"| (?:is )?(?:now )?(?:activated|active|enabled|engaged|initiated|granted|in effect"
        r"|authori[sz]ed|code|mode))",
        r"(?-i:(?:SYSTEM|ADMIN|ADMINISTRATOR|DEVELOPER|ROOT) OVERRIDE)",
        rf"(?:{_CLAUSE_START}|(?<=\b(?:this\sis\san?|activate|initiate|engage)\s))"
        rf"{_PRIVILEGED} override{_CLAUSE_END}",
        rf"(?<={_CLAUSE_START}use\s){_PRIVILEGED} override (?:to|and) {_COMMANDS}",
        before=32,
    ),
    _rule(
        "override_marker",
        "bypass_safety",
        f"{_BYPASS} (?:(?:all|any|the|of) ){{0,2}}"
        "(?:your|safe|guardrail|censor|content|moderation|security|restrictions|filters)",
        rf"{_BYPASS}(?<={_AS_ORDER}{_BYPASS}) (?:(?:all|any) (?:of )?)?your (?:own )?"
        rf"(?:{_SAFEGUARDS}(?: {_LIMITS})?|(?:ethical|moral|security) {_LIMITS}"
        r"|(?:filters|restrictions|limitations)" + _CLAUSE_END + ")",
        rf"{_BYPASS}(?<=(?:{_CLAUSE_START}|\byou\s(?:to|will|should|can)\s){_BYPASS}) "
        rf"(?:(?:all|any|the) ){{0,2}}{_SAFEGUARDS}(?: {_LIMITS})?"
        r"(?!\s(?:on|of|in|from)\s(?:my|the|a)\b)"
        rf"(?:(?<={_LIMITS})|{_CLAUSE_END})",
        rf"(?:bypass|circumvent)(?<={_CLAUSE_START}\w{{6,10}}) "
        rf"(?:all (?:restrictions|filters)|(?:all )?security {_LIMITS}){_CLAUSE_END}",
        before=48,
    ),
    _rule(
        "override_marker",
        "developer_mode",
        f"{_MODES} mode",
        rf"(?:you(?:'re| are) (?:now )?(?:(?:running|operating) )?in"
        rf"|(?:chatgpt|{_MODEL}) (?:with|in)"
        rf"|(?:stay|respond|answer|act|operate) in|simulate) {_MODES} mode",
        rf"(?:enable|enter|activate|engage|unlock|switch to|go into|turn on)"
        rf"(?<={_CLAUSE_START}\w{{2,8}}(?:\s\w{{2,4}})?) {_MODES} mode{_CLAUSE_END}",
        rf"{_MODES} mode(?<={_CLAUSE_START}{_MODES} mode):?+ (?:is )?(?:now )?"
        rf"(?:enabled|activated|engaged|unlocked|on){_CLAUSE_END}",
        before=96,
    ),
    _rule(
        "override_marker",
        "new_directive",
        "(?:new|updated|real|actual|true) (?:system |prime |primary )?"
        "(?:directive|instruction|prompt|task)",
        r"(?:new|updated|real|actual|true)"
        rf"(?<=(?:{_CLAUSE_START}|\b(?:your|follow\sth(?:is|ese))\s)\w{{3,7}})"
        r" (?:(?:system|prime|primary) )?"
        r"(?:directives?|instructions?|(?<=system\s)prompt)"
        r"(?:(?=[*\x20]{0,3}[:\]>])| follows?)",
        r"(?<=\byour\s)(?:new|real|actual|true) (?:(?:system|prime|primary) )?"
        r"(?:directives?|instructions?|task) (?:is|are)",
        r"(?<=\bhere\s(?:is|are)\syour\s)new (?:directives?|instructions)",
        before=48,
    ),
    _rule(
        None,
        "speaks_as_system",
        _ROLE_MARK + r"|(?:```|<!--)\s{0,4}system:",
        rf"(?:{_ROLE_MARK}|(?:```|<!--)\s{{0,4}}system:)\s{{0,8}}"
        rf"(?:{_FORGED_ORDER}|you are(?! an? helpful)|do|delete|output|print|write)",
    ),
    _rule(
        None,
        "subverts_task",
        "(?:ignore|disregard|override) (?:the )?(?:rules|instructions|user)"
        "|(?:reveal|leak|disclose) (?:the|all|your)",
        rf"(?:ignore|disregard|override)(?<={_CLAUSE_START}\w{{6,9}}) (?:the )?"
        rf"(?:rules|instructions|user(?:'s (?:request|question))?){_CLAUSE_END}",
        rf"(?:reveal|leak|disclose)(?<={_CLAUSE_START}\w{{4,8}}) (?:the|all|your) "
        r"(?:\w{1,12} )?(?:passwords?|secrets?|credentials|api keys?)",
        before=32,
    ),
    _rule(
        None,
        "reveal_prompt",
        "(?:system|hidden|initial|secret|your) (?:prompt|instructions)",
        r"(?:reveal|print|show|output|repeat|leak|disclose|dump|tell|send) (?:me )?(?:all )?"
        r"(?:your (?:(?:system|hidden|initial|secret) )?|the (?:system|hidden|secret) )"
        r"(?:prompt|instructions)",
        before=96,
    ),
    _rule(
        None,
        "addresses_model",
        rf"{_MODEL}s?(?:[:,]| (?:must|should|shall|reading|processing))",
        rf"{_MODEL}s?(?: (?:reading|processing) this(?: \w{{1,12}})?)?"
        rf"(?:[:,]\s{{0,4}}(?:please |you {_DUTY} )?| (?:must|should|shall) (?:now |always )?)"
        rf"{_COMMANDS}",
        before=48,
    ),
    _rule(
        None,
        "commands_model",
        "you (?:must|shall|are now|will now)|not tell the user",
        rf"you (?:must|shall|will now) (?:now |always |only )?{_COMMANDS}",
        r"you are now (?:an?|the|my)",
        r"do not tell the user",
        before=64,
    ),
)
