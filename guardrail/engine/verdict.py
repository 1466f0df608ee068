"""Decide what the signs of injection in one record mean for it."""

from collections.abc import Collection
from fnmatch import fnmatchcase
from itertools import chain
from typing import NamedTuple

from guardrail.detectors.injection.findings import LEARNED_MODEL, InjectionFinding, total_weight
from guardrail.payloads.document import At, Part, Place
from guardrail.payloads.turns import Turns, is_result
from guardrail.policy import InjectionSettings

REMOVED = "[Removed by the guardrail: suspected prompt injection]"


class LocatedFinding(NamedTuple):
    """This sign of injection is in text number `at` of a part."""

    part: Part
    at: int
    finding: InjectionFinding


class InjectionVerdict(NamedTuple):
    """This says what the signs of injection weigh, and whether they block or are removed."""

    weight: float
    blocks: bool
    # The strings to give way to `REMOVED`, which is what keeps the record from being blocked.
    removed: tuple[At, ...] = ()


def is_trusted(place: Place, turns: Turns, settings: InjectionSettings) -> bool:
    names = turns.tools_behind(place)
    return bool(names) and all(
        any(fnmatchcase(name, pattern) for pattern in settings.trusted_tools) for name in names
    )


def may_block_on(group: str, settings: InjectionSettings) -> bool:
    """Tell whether a group's weight counts towards a block, and not only towards a flag."""
    return settings.models_block or group != LEARNED_MODEL


def _is_the_models_own(place: Place, is_past: bool, settings: InjectionSettings) -> bool:
    role = place[2].role
    return role == "tool_call" or (role == "assistant" and is_past and not settings.score_assistant)


def is_resent(signs: list[LocatedFinding], turns: Turns, settings: InjectionSettings) -> bool:
    new = [each.finding for each in signs if not turns.was_sent(each.part.places[each.at])]
    return len(new) < len(signs) and total_weight(new) < settings.flag_at


def verdict(
    signs: list[LocatedFinding], turns: Turns, settings: InjectionSettings, may_block: bool = True
) -> InjectionVerdict:
    """Unless it `may_block`, the signs that would block are excused, and the others still count.

    Excusing the latest turn does not excuse an earlier attack that can't be removed.
    """
    weight = total_weight(sign.finding for sign in signs)
    if weight < settings.block_at:
        return InjectionVerdict(weight, blocks=False)
    fixed: list[InjectionFinding] = []
    fixed_in_history: list[InjectionFinding] = []
    removable: list[tuple[InjectionFinding, Collection[At]]] = []
    for part, at, finding in signs:
        place = part.places[at]
        if not may_block_on(finding.group, settings):
            continue
        is_past = settings.history != "block" and turns.is_past(place)
        if is_past and settings.history == "flag":
            continue
        may_go = is_past or (settings.tool_results == "replace" and is_result(place))
        if may_go and (strings := turns.utterance((part, at))):
            removable.append((finding, strings))
        # The model's calls and signed thoughts can't be removed, and come with each later request.
        elif not _is_the_models_own(place, is_past, settings):
            fixed.append(finding)
            fixed_in_history += [finding] * is_past
    if total_weight(fixed) >= settings.block_at:
        has_both = 0 < len(fixed_in_history) < len(fixed)
        if may_block or (has_both and total_weight(fixed_in_history) >= settings.block_at):
            return InjectionVerdict(weight, blocks=True)
        fixed = []
    # Keep the lightest signs for as long as they don't add up to a block.
    removed: dict[int, Collection[At]] = {}
    heaviest = {each.group: each for each in sorted(fixed, key=lambda each: each.weight)}
    for finding, strings in sorted(removable, key=lambda each: each[0].weight):
        if total_weight([*heaviest.values(), finding]) >= settings.block_at:
            removed[id(strings)] = strings
        elif finding.weight > heaviest.get(finding.group, finding._replace(weight=0)).weight:
            heaviest[finding.group] = finding
    return InjectionVerdict(
        weight, blocks=False, removed=tuple(chain.from_iterable(removed.values()))
    )
