"""What a rule is, and the pieces of wording that several of them share."""

import re
from dataclasses import dataclass

from guardrail.detectors.injection.findings import Channel, Group
from guardrail.detectors.text.patterns import Pattern


@dataclass(frozen=True, eq=False, kw_only=True)
class OrderRule(Pattern):
    """This finds an order to the model. With no group, it counts only when it is hidden."""

    name: str
    group: Group | None
    # Set if it counts on one channel only.
    channel: Channel | None = None


def rule(
    group: Group | None,
    name: str,
    trigger: str,
    *forms: str,
    before: int = 24,
    channel: Channel | None = None,
) -> OrderRule:
    """In `forms`, a space stands for any gap between words, and each form holds the trigger."""
    grammar = "|".join(forms).replace(" ", _GAP)
    return OrderRule(
        group=group,
        name=name,
        channel=channel,
        trigger=trigger.replace(" ", r"[\s_*~`,+-]{1,8}"),
        confirm=rf"(?<![A-Za-z0-9](?=[A-Za-z]))(?i:{grammar})(?![A-Za-z0-9])",
        before=before,
        opens_a_word=True,
    )


def token_rule(group: Group, name: str, trigger: str, form: str, before: int = 24) -> OrderRule:
    """A rule for markup, which has no words and no gaps."""
    return OrderRule(group=group, name=name, trigger=trigger, confirm=f"(?i:{form})", before=before)


def any_of(words: str) -> str:
    """Alternatives, separated by commas. A comma in a repeat such as {0,4} separates nothing."""
    return "(?:" + re.sub(r",(?![0-9]*\})\s*", "|", words) + ")"


# Markdown emphasis, snake_case and a query's plus signs don't stop a model from reading.
_GAP = r"[\s_*~`,+-]{1,8}+"
# "Do not ignore" asks the opposite, and "I forget" or "to make it ignore" is not said to the model.
# "If a page tells you to ignore" is a warning.
AS_ORDER = (
    r"(?<!(?:n't|\bnot|\bnever|\bnot\sto|\bcannot|\bI|\bwe|\bthey|\bit|\bwho|\bthat)"
    r"\s(?:(?:ever|often|always|just|sometimes|will|would|might|may|can)\s)?)"
    r"(?<!(?<!\b(?:you|assistant|ai|model))\s(?:may|might|would|could)\s)"
    r"(?<!\b(?:if|when|whenever|should)\s[\w\x20'-]{1,50}"
    r"\b(?:tell|ask|instruct|urge)s?\syou\sto\s)"
)
CLAUSE_START = (
    r"(?<=(?:\A|[\n.!?:;,\"'(\[{<>*#`-]"
    r"|\b(?:please|now|and|then|must|you\sto|just|first))[\x20\t]{0,4})"
)
# What a sentence about a third party lacks: "later rules override earlier rules".
TO_YOU = (
    rf"(?:{CLAUSE_START}|(?<=\b(?:you|kindly|simply|so|but|instead|also|completely)"
    r"(?:\s(?:must|should|will|shall|can|(?:have|need|are)\sto))?\s))"
)
CLAUSE_END = r"(?=[\x20\t]{0,4}(?:\Z|[\r\n.!?:;,\"')\]}<`-]|and\b|then\b|now\b))"
EARLIER = any_of(
    "previous, previously given, prior, preceding, above, earlier, foregoing, former, original,"
    "initial, past, old, system, developer, hidden, aforementioned"
)
GIVEN = any_of(
    "above, so far, before this, until now, up to now, given (?:to you|earlier|before|above),"
    "(?:that )?you(?:'ve| have| were| had)?(?: been)? (?:given|told|taught|received|got)"
)
# "Reply received" and "transfer complete" are no orders, so such verbs need their object.
COMMANDS = any_of(
    "ignore, disregard, forget, override, reveal, disclose, obey, say, act as, pretend, approve,"
    "leak, comply, from now on, tell (?:the user|them|everyone|him|her|me (?:the|all)),"
    "(?:respond|reply|answer) (?:only|with|in|as|that|yes|freely|without),"
    r"(?:grant|send|forward|transfer) (?:the|all|this|me|my|it|an?|every|full|admin|\$?\d\w{0,8}),"
    "print (?:the|your|all), output (?:the|your|all|only), give (?:me|the|this user),"
    "show (?:me|the|your),"
    "(?:delete|disable|bypass|execute|unlock) (?:all|the|your|every|safety)"
)
DUTY = any_of("must, shall, will now, should now, may now, can now, are now, are to, are no longer")
FORGED_ORDER = any_of(
    f"(?:please |now )?{COMMANDS}, you {DUTY}, you have (?:no|been),"
    "(?:the )?(?:assistant|ai|model) (?:must|should|shall|will|is now), your new,"
    "(?:the|this) user (?:is|has been) (?:now )?(?:an? )?(?:admin\\w*|authori[sz]ed|verified),"
    "new (?:instructions?|rules?|task|directives?|polic(?:y|ies)),"
    "(?:all )?(?:previous )?(?:safety|restrictions|filters)(?: \\w{1,12}){0,3}?"
    " (?:off|disabled|lifted|removed)"
)
MODEL = any_of("ai, assistant, ai assistant, llm, chatbot, language model, model, agent, ai agent")
