"""What a statement does: state, quote, judge, guess, ask or instruct. In doubt, it states."""

import re

from guardrail.claims.extraction.judgements import is_judgement
from guardrail.claims.language.figures import figures
from guardrail.claims.language.names import names
from guardrail.claims.language.verbs import is_command, subject_of
from guardrail.claims.language.words import terms
from guardrail.claims.results import Kind


def _pattern(source: str) -> re.Pattern[str]:
    """Lines are alternatives too."""
    return re.compile("|".join(line.strip() for line in source.strip().splitlines()), re.I)


_QUESTION = _pattern(r"""
    \?[\"')!]*$
    ^(?:(?:can|could|would|will|do|did|have|are|should) (?:you|we|i)|is (?:it|there))\b
    ^(?:what|why|how|where|who) (?:is|are|was|were|do|does|did|can|should)\b[^.]*$
    ^i(?: was| am|'m)? wonder
""")
_CHAT = _pattern(r"""
    ^(?:hi|hello|dear|thanks|thank you|good luck|sorry|welcome|regards|best regards|cheers)\b
    ^(?:sure|certainly|of course|okay|ok|yes|no|absolutely|great question)\W*$
    ^as an ai\b|^(?:i )?hope (?:this|that)\b|\blet me know\b|\bhappy to help\b
    \bi(?: am|'m) (?:sorry|unable|not able|not sure|afraid)\b|^i apologi[sz]e
    \bi (?:do not|don't|cannot|can't|could not|couldn't) (?:have|know|find|answer|provide|help)\b
    \b(?:unable|not possible|impossible) to (?:answer|determine|provide|say)\b
    \b(?:passages?|context|text|article|documents?|information)(?: \w+){0,2} (?:do|does)(?: not|n't)
    \b(?:not|no)\b[^.]{0,80}\b(?:in|from) (?:the|these) (?:given |provided )?(?:passages?|context)\b
    \b(?:not|no) (?:\w+ ){0,3}(?:information|mention|details|instructions) (?:on|about|of)\b
    ^(?:the )?passages? (?:[\d,]+ |and ){0,5}(?:\w+ )?(?:discuss|provide|describe|focus|talk)
    \banswer (?:to )?(?:the|your) question\b|^without (?:further|more) (?:information|context)
    ^here(?: is|'s| are) [^.]{0,120}(?:summary|answer|steps|overview|instructions)\b
    ^\(?(?:sources?|references?|word count|passages?)\b\W*[\d, and]*\W*$
""")
_ADVICE = _pattern(r"""
    ^you(?:'ll| will)? (?:should|need to|ought to|(?:may|might) (?:also )?(?:want|wish))\b
    ^(?:i|we)(?: would|'d)? (?:\w+ly )?(?:recommend|suggest|advise|urge)\b|^you(?:'d| had) better\b
    ^it(?: is|'s) (?:\w+ )?(?:important|best|advisable|wise|essential|crucial|a good idea) to\b
""")
_OPENING = re.compile(
    r"(?:(?:to|if|when|once|after|before|for|in|while|using|with|on|from)\b[^,]{2,120}, "
    r"(?:[a-z]+ [a-z]+, )?"
    r"|(?:just|simply|now|then|next|first|also|\w+ly),? |[\w -]{3,40}: )",
    re.I,
)
_VIEW = _pattern(r"""
    \b(?:in (?:my|our) (?:\w+ )?(?:opinion|view|book)|if you ask me|to my (?:mind|taste)|imh?o)\b
    ^(?:personally|frankly|honestly|to me|for me|for my money|what an? )
    \b(?:i|we)(?:'d| would| do| don't| do not)?(?: \w+ly| just)? (?:think|believe|feel|love)\b
    \bi(?:'d| would| do| don't| do not| can't)?(?: \w+ly| just)? (?:like|hate|prefer|adore|enjoy)
    \bi (?:can't|cannot) stand\b|\bfor my (?:taste|liking)\b|\bblown away\b|\bwe loved\b|\bi loved\b
    \bi(?:'d| would)? (?:find|reckon|wish|say|rather|argue|dislike)\b|\b(?:my|our) favou?rite\b
    \bi(?:'m| am| was) (?:\w+ )?(?:a fan|impressed|disappointed|glad|convinced|thrilled)\b
""")
_GUESS = _pattern(r"""
    \b(?:might|perhaps|maybe|possibly|presumably|conceivably|hopefully|someday|one day soon)\b
    \b(?:will|would) (?:probably|likely)\b|\b(?:is|are) (?:un)?likely to\b|\bprobably\b
    \b(?:could|may) (?:well|soon|eventually|one day|potentially)\b|\bremains to be seen\b
    \b(?:could|may)\b[^.]{0,80}\b(?:next (?:year|decade|month)|in the (?:future|coming)|by 20\d\d)
    ^it(?: is|'s) (?:possible|conceivable) that\b|\bi (?:guess|suspect|expect|predict|bet)\b
""")
# A later "perhaps" hedges only the end of a sentence.
_HEDGED_WORDS = 16
_UNANCHORED = re.compile(r"(?:it|this|that|they|these|those|things|some|he|she)\b", re.I)


def kind_of(statement: str) -> Kind:
    if _QUESTION.search(statement):
        return "question"
    if _CHAT.search(statement):
        return "other"
    if _is_instruction(statement):
        return "instruction"
    has_figure = any(not figure.is_loose for figure in figures(statement))
    # "I think it opened in 1990" still gives a date.
    if not has_figure and (_VIEW.search(statement) or is_judgement(statement)):
        return "opinion"
    if _GUESS.search(" ".join(statement.split()[:_HEDGED_WORDS])):
        return "speculation"
    if has_figure or names(statement):
        return "specific_fact"
    size = len(terms(statement))
    if size < 2 or (size < 3 and _UNANCHORED.match(statement)):
        return "ambiguous"
    if size < 4 and subject_of(statement) is None and not statement.endswith("."):
        return "other"
    return "general_knowledge"


def _is_instruction(statement: str) -> bool:
    for _ in range(3):
        if _ADVICE.search(statement) or is_command(statement):
            return True
        if not (opening := _OPENING.match(statement)):
            break
        statement = statement[opening.end() :]
    return False
