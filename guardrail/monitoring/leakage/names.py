"""Names and addresses from the model, within a budget for each record."""


class Names:
    def __init__(self, is_wanted: bool) -> None:
        self.problem: str | None = None
