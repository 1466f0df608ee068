"""CPU time a claim with a large pack, beside the same claims with only their own passage."""

import argparse
import random
import time

from guardrail.claims import Checker, ClaimsSettings

_SYLLABLES = ("hal", "vik", "tor", "sen", "bra", "mun", "del", "ost", "rin", "ka", "lo", "fjor")
_GOODS = ("timber", "salmon", "steel", "grain", "paper", "cement", "fertiliser", "aluminium")


def port(chance):
    """A passage, a claim that it supports, and one that it denies."""
    name = "".join(chance.choices(_SYLLABLES, k=5)).title()
    year, berths, goods = (
        chance.randrange(1850, 2000),
        chance.randrange(4, 60),
        chance.choice(_GOODS),
    )
    text = (
        f"The port of {name} opened in {year}, after a long dispute over the land. "
        f"It has {berths} berths, the deepest of which takes ships of any size. "
        f"Most of what leaves {name} is {goods}, which arrives by rail from the north. "
        f"The town council has owned the quays since {year + 20}."
    )
    claims = {
        f"{name} mainly exports {goods}.": True,
        f"The port of {name} opened in {year + 3}.": False,
    }
    return {"id": name, "title": f"Port of {name}", "text": text}, claims


def timed(checker, cases):
    """Milliseconds a claim, and how many verdicts were right."""
    start = time.process_time()
    right = sum(checker.check_claim(claim, pack).grounded == truth for claim, truth, pack in cases)
    return 1000 * (time.process_time() - start) / len(cases), right


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--passages", type=int, default=10_000)
    parser.add_argument("--model", default=ClaimsSettings().model)
    options = parser.parse_args()
    chance = random.Random(0)
    ports = [port(chance) for _ in range(options.passages)]
    checker = Checker(ClaimsSettings(model=options.model))
    checker.check_claim("Water is wet.", ["Water is wet."])
    start = time.process_time()
    pack = checker.index([passage for passage, _ in ports])
    print(f"indexing {len(ports):,} passages: {time.process_time() - start:.1f} s")
    cases = [(*case, [passage]) for passage, claims in ports[:20] for case in claims.items()]
    small, right = timed(checker, cases)
    print(f"own passage: {small:.0f} ms a claim, {right} of {len(cases)} right")
    large, right = timed(checker, [(claim, truth, pack) for claim, truth, _ in cases])
    print(f"whole pack: {large:.0f} ms a claim, {right} of {len(cases)} right")
    print(f"ratio: {large / small:.1f}")


if __name__ == "__main__":
    main()
