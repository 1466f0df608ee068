"""Enough grammar to find a clause's verb, without a tagger."""

import re

from guardrail.claims.language.words import FUNCTION_WORDS, word_set

AUXILIARIES = word_set(
    """am is are was were has have had does do did will would shall should can cannot could may
    might must isn't aren't wasn't weren't hasn't haven't doesn't don't didn't won't can't"""
)
_IRREGULAR_PAST = word_set(
    """ate became began bought broke brought built came caught chose cost drew drove fell felt flew
    fought found gave got grew held kept knew led left lost made meant met paid ran rose said sang
    sank sat saw sent shot sold spent spoke stood struck swam taught thought threw told took went
    withdrew woke won wore wrote"""
)
# With an s, these are seldom nouns.
_PRESENT = word_set(
    """accepts affects allows appears applies becomes begins belongs boils borders carries causes
    comes connects consists contains continues costs covers creates cures decreases depends employs
    enables exceeds expires flows gives goes grows helps holds improves includes increases involves
    leads lies lives lowers makes means measures occurs offers opens operates owns pays plays
    prevents produces protects provides raises reaches receives reduces refers remains represents
    requires runs says seems sells serves shows sits spans stands starts supports takes teaches
    treats uses weighs works writes lasts closes ships earns hosts orbits melts freezes
    rises falls drops declines ends knows wants believes loses wins"""
)
COMMANDS = word_set(
    """add adjust allow apply arrange ask attach avoid bake be beat begin blend boil book bring
    brush buy call cancel change check choose chop clean clear click close combine compare configure
    confirm connect consider consult contact continue cook cool copy cover create cut delete
    describe determine disable discard do don't download drag drain draw drink drop dry eat edit
    email enable enjoy ensure enter explain feel fill find finish flip fold follow forget get give
    go grab grill heat hold ignore imagine include insert install join keep launch learn leave let
    let's lift list listen locate log look lower make mark measure melt mix move navigate note open
    paste pay peel pick place plug pour preheat prepare press print provide pull push put read
    reduce refer register remember remove repeat replace reply reset restart return review rinse
    roast roll rub run save scroll search season see seek select send serve set share show sign
    simmer sit slice soak spray spread sprinkle stand start stay stir stop store submit summarise
    summarize switch take talk tap tell test think toss transfer translate try turn type unplug
    tighten loosen garnish unscrew rotate trim schedule
    head pack stretch double-check slide squeeze shake scrub sort stick tie twist walk drive
    study practise practice plan point position secure shut snap tuck tilt unlock lock lay hang
    update upload use verify visit wait wash watch wear whisk wipe wrap write"""
)
ARTICLES = word_set("a an the this these those my our your his her its their each every any some")
_PREPOSITIONS = word_set("of in on at to for from by with into than as and or")
_TOKEN = re.compile(r"[\w'$€£%]+(?:[-.,]\w+)*")


def is_finite(word: str) -> bool:
    """Whether the word, as written, can be a clause's verb."""
    is_past = word.islower() and len(word) > 3 and word.endswith("ed") and not word.endswith("eed")
    is_listed = word in AUXILIARIES or word in _IRREGULAR_PAST or word in _PRESENT
    return is_listed or (is_past and "-" not in word and word != "hundred")


def subject_of(clause: str) -> str | None:
    """What stands before the first verb: empty if the verb comes first, None if there is none."""
    previous = ""
    for token in _TOKEN.finditer(clause):
        # After "the" or "of", a verb's form is an adjective or a noun.
        is_noun = previous in _PREPOSITIONS or previous.endswith("'s") or previous[:1].isdigit()
        is_noun |= previous in ARTICLES and previous not in ("this", "these", "those", "some")
        if is_finite(token[0]) and (token[0] in AUXILIARIES or not is_noun):
            before = clause[: token.start()].strip()
            return re.sub(r"(?:^| )(?:also|then|later|now|still|\w{3,}(?<!i)ly)$", "", before)
        previous = token[0].lower()
    return None


def is_command(clause: str) -> bool:
    first, second, *_ = [*_TOKEN.findall(clause), "", ""]
    verb = first.lower()
    if verb in ("do", "don't", "never", "always", "please", "kindly", "let's"):
        return second not in AUXILIARIES - {"do"} and second != "before" and not second.istitle()
    main = re.split(
        r"\b(?:that|which|who|if|when|until|before|after|so|as|once|you)\b|[,;(]", clause
    )
    has_subject = subject_of(main[0]) not in (None, "", first if second == "left" else "")
    takes_object = second in ARTICLES or second in ("it", "them", "me", "us", "sure", "yourself")
    if verb in COMMANDS:
        is_name = second.istitle() and has_subject
        is_noun = second in ("of", "") or clause[len(first) :].startswith(("-", ":"))
        return not is_name and not is_noun and (takes_object or not has_subject)
    is_verblike = verb.isalpha() and not verb.endswith(("ing", "ed", "ly", "s", "day"))
    if not is_verblike or verb in FUNCTION_WORDS or subject_of(clause):
        return False
    # With no word that could be its verb, "Garnish with parsley" opens with one.
    goes_on = second in ("with", "all", "both", "off", "up", "out", "until") or second[-2:] == "ly"
    return takes_object or (goes_on and not re.search(r"\w(?:s|ed) \w", clause))
