"""This package trains the two injection models that ship. It is not installed with them."""
