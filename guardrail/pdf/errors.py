from guardrail.errors import CodedError


class PdfError(CodedError):
    """A document can't be redacted."""
