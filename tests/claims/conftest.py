import pytest

from guardrail.claims import ClaimsError, ClaimsSettings
from tests.conftest import lacking

SMALL_MODEL = "cross-encoder/nli-deberta-v3-xsmall"


def checker_with(**settings):
    from guardrail.claims import Checker

    return Checker(ClaimsSettings(model=SMALL_MODEL, **settings))


@pytest.fixture(scope="session")
def checker():
    try:
        checker = checker_with()
        checker.check_claim("Water is wet.", ["Water is wet."])
    except ClaimsError as error:
        lacking(str(error))
    return checker
