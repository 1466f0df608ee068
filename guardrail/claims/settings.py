"""The keys under `claims`. They are described in docs/claims.md."""

from datetime import date
from pathlib import Path
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, model_validator

from guardrail.policy import Settings


def _web_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.username:
        raise ValueError("write an http:// or https:// address, without a user name")
    return url


class PackSettings(Settings):
    """These settings name a pack's files, and which sources and dates count."""

    paths: tuple[Path, ...] = ()
    permitted_sources: tuple[str, ...] = ()
    dates: dict[str, date] = Field(default_factory=dict)
    covers_from: date | None = None
    covers_until: date | None = None
    complete: bool = False

    @model_validator(mode="after")
    def _covers_something(self) -> Self:
        if (self.covers_from or date.min) > (self.covers_until or date.max):
            raise ValueError("covers_from is after covers_until")
        return self


class JudgeSettings(Settings):
    """These settings say how to reach the optional LLM judge."""

    url: Annotated[str, AfterValidator(_web_address), Field(repr=False)]
    model: str = Field(min_length=1)
    api_key: SecretStr | None = None
    timeout_seconds: float = Field(default=60, gt=0, le=3600)
    rewrite: bool = True
    max_prompt_characters: int = Field(default=60_000, ge=4000)
    input_price: float | None = Field(default=None, ge=0)
    output_price: float | None = Field(default=None, ge=0)


class ClaimsSettings(Settings):
    """These are the keys under `claims`. They are described in docs/claims.md."""

    model: str = Field(default="MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli", min_length=1)
    embedding_model: str = Field(default="Xenova/all-MiniLM-L6-v2", min_length=1)
    packs: dict[str, PackSettings] = Field(default_factory=dict)
    judge: JudgeSettings | None = None
    skip_general_knowledge: bool = False
    skip_low_priority: bool = False
    max_text_characters: int = Field(default=200_000, gt=0)
    max_claims: int = Field(default=1000, gt=0)
    max_evidence_characters: int = Field(default=50_000_000, gt=0)
    max_embedded_sentences: int = Field(default=2000, ge=0)
