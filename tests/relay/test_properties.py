import pytest

from tests.support.properties import PROPERTIES, seeds


@pytest.mark.parametrize("name", PROPERTIES)
def test_what_the_fuzzer_checks_holds_for_its_seeds_and_finds(name):
    for seed in seeds():
        PROPERTIES[name](seed)
