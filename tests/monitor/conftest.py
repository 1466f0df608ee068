from tests.stream.conftest import line

__all__ = ["line"]
