"""Words of praise and blame, which no evidence can settle."""

import re

from guardrail.claims.language.words import word_set

# A judgement wherever they stand.
_LOADED = word_set(
    """absurd abysmal adorable amazing annoying appalling atrocious awesome awful beautiful
    beautifully bland boring breathtaking brilliant brilliantly captivating charming cheesy
    classy clumsy clunky cosy cozy crappy creepy cringeworthy cute dazzling delicious delightful
    despicable disappointing disgrace disgraceful disgusting dismal dreadful dreary dumb dumbest
    elegant embarrassing enchanting enjoyable exciting exquisite fabulous fantastic fascinating
    flawless foolish forgettable frustrating fun funniest funny ghastly glorious gorgeous gripping
    heartwarming heavenly hideous hilarious hopelessly horrendous horrible idiotic immoral
    impressive incredible inexcusable infuriating inspiring insufferable irritating lacklustre
    lackluster lame laughable lousy loveliest lovely ludicrous magical magnificent marvellous
    marvelous masterful masterpiece mediocre miserable nice nicer nicest nonsense obnoxious
    outrageous overhyped overpriced overrated pathetic phenomenal pleasant pointless preposterous
    pretentious prettier prettiest ridiculous rubbish shameful shoddy silly sloppy soulless
    spectacular splendid stunning stupid stylish sublime sucks superb tacky tasteless tastier
    tastiest tasty tedious terrible terrific thrilling tiresome uglier ugliest ugly unbearable
    unbeatable underrated underwhelming unforgettable uninspired unwatchable vile wonderful
    wonderfully worthless yummy"""
)
# A judgement when they are what a sentence says of its subject.
_PREDICATES = word_set(
    """awkward bad best better comfortable confusing cool dull excellent finest good great greatest
    ideal interesting outstanding perfect rude rushed sad superior unacceptable unfair useless
    weird worse worst worthwhile wrong admirable bloated childish clever comfy compelling crazy
    disrespectful engaging entertaining flimsy fussy graceful greedy harsh insane intuitive lazy
    memorable messy moving naive nasty neat refreshing relaxing satisfying selfish shallow sincere
    sophisticated stale stuffy thoughtful touching unconvincing unpleasant unreadable witty"""
)
_METAPHORS = "joy|joke|mess|disaster|nightmare|triumph|gem|delight|pity|shame|pain|treat|bargain"
_LINK = r"(?:\b(?:is|are|was|were|looks?|feels?|felt|sounds?|tastes?|seems?|make)|'s)"
_FILLER = (
    r"(?:a|an|the|so|very|quite|far|much|just|pretty|rather|not|such|by|one|of|more|most|less|too"
    r"|bit|\w+ly)"
)
_JUDGES = re.compile(
    rf"""{_LINK}\ (?:{_FILLER}\ ){{0,4}}(?:{"|".join(sorted(_PREDICATES))})\b
         (?![-\ ](?:known|sell|record|common|source|conductor|friend|\w+ed\b))
    |{_LINK}\ (?:such\ )?an?\ (?:\w+\ )?(?:{_METAPHORS}|rip-off|must|waste|mistake)
         (?:[.!,]|\ (?:to|of|that|the|they|we)\b)
    |{_LINK}\ (?:far|way|much)\ too\b|\bworth\ (?:it|every|a\ \w+\.|the\ [a-z]+[.!])
    |\b(?:should|ought\ to)\ (?!have\b)|\bdeserves?\b|^Nothing\ (?:beats|compares)\b
    |\bany\ day\.|\btr(?:y|ies)\ too\ hard\b|\bsuits\ you\b|\bfalls?\ flat\b|\bhard\ to\ beat\b
    |\bmiss(?:es|ed)\ the\ (?:point|mark)\b|\bto\ be\ desired\b|\b(?:lacks|has\ (?:more|no))
        \ (?:charm|character|soul|ambition|imagination|style)\b
    |\bno\ place\ (?:in|on)\b|\bthe\ way\ to\ go\b|\bmust-(?:see|read|have)\b|\bto\ die\ for\b""",
    re.X,
)
_REPORTED = re.compile(
    r"\b(?:named|voted|ranked|rated|awarded|considered|regarded|known|called|described|praised"
    r"|criticised|criticized|according|said|says|wrote|thought|believed|won)\b"
)
# A longer sentence has facts beside its adjectives.
_MOST_WORDS = 20


def is_judgement(statement: str) -> bool:
    words = re.findall(r"[\w'-]+", statement[:1].lower() + statement[1:])
    if len(words) > _MOST_WORDS or _REPORTED.search(statement):
        return False
    is_title = len(words) > 1 and words[1].istitle()
    return not _LOADED.isdisjoint(words[is_title:]) or bool(_JUDGES.search(statement))
