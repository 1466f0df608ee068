"""What the operator has declared to be no leak."""

from collections.abc import Callable, Sequence

from guardrail.config.monitor import Allowance
from guardrail.detectors.pii.allowing import AllowList
from guardrail.payloads.document import Place
from guardrail.payloads.path_rules import PathRules

# Takes a type, a value and its place.
IsAllowed = Callable[[str, str, Place], bool]


class Allowances:
    """An allowance covers what meets all of its conditions; one allowance is enough."""

    def __init__(self, allowances: Sequence[Allowance]) -> None:
        self._allowances = [(each, AllowList(each.values)) for each in allowances]
        self._fields = PathRules(
            [(path, number) for number, each in enumerate(allowances) for path in each.fields]
        )

    def for_record(self) -> IsAllowed:
        covering = self._fields.for_document()
        # The lookup remembers places by their ids, so none may be freed.
        asked = []

        def is_allowed(pii_type: str, value: str, place: Place) -> bool:
            asked.append(place)
            return any(
                (not each.types or pii_type in each.types)
                and (not each.values or values.allows(value, pii_type))
                and (not each.fields or number in covering(place))
                for number, (each, values) in enumerate(self._allowances)
            )

        return is_allowed
