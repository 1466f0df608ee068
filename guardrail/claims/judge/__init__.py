"""This package asks the optional LLM judge, which is sent nothing unmasked."""
