"""What the operator has declared to be no leak."""

from collections.abc import Callable, Sequence

from guardrail.config.monitor import Allowance
from guardrail.payloads.document import Place
from guardrail.payloads.paths import PathRules
from guardrail.pii.allowing import AllowList

# Takes a type, a value and its place. Without a value, it asks about every value of the type.
IsAllowed = Callable[[str, str | None, Place], bool]


class Allowances:
    """An allowance covers what meets all of its conditions; one allowance is enough."""

    def __init__(self, allowances: Sequence[Allowance]) -> None:
        self._allowances = [(each, AllowList(each.values)) for each in allowances]
        self._fields = PathRules(
            [(path, number) for number, each in enumerate(allowances) for path in each.fields]
        )

    def for_record(self) -> IsAllowed:
        """The places that it is asked about must live as long as it does."""
        covering = self._fields.for_document()

        def is_allowed(pii_type: str, value: str | None, place: Place) -> bool:
            return any(
                (not each.types or pii_type in each.types)
                and (not each.values or (value is not None and values.allows(value, pii_type)))
                and (not each.fields or number in covering(place))
                for number, (each, values) in enumerate(self._allowances)
            )

        return is_allowed
