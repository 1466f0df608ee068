"""The keys under `monitor`, and a pipeline's `tenant`. They are described in docs/monitoring.md."""

from pathlib import Path
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, model_validator

from guardrail.policy import Settings

# None leaves the rate to us, which keeps the number of draws small however much traffic there is.
Rate = Annotated[float | None, Field(ge=0, le=1)]


def _web_address(url: SecretStr) -> SecretStr:
    parts = urlsplit(url.get_secret_value())
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("write an http:// or https:// address")
    return url


# An address may hold a password or a token.
_Url = Annotated[SecretStr, AfterValidator(_web_address)]


class TenantSettings(Settings):
    """These settings say where a record names its tenant."""

    header: str | None = Field(default=None, min_length=1)
    field: str | None = Field(default=None, min_length=1)

    @model_validator(mode="after")
    def _names_one_place(self) -> Self:
        if (self.header is None) == (self.field is None):
            raise ValueError("name either a header or a field")
        return self


class ReviewSettings(Settings):
    pass_rate: Rate = None
    flag_rate: Rate = None
    block_rate: Rate = None
    estimate_hours: float = Field(default=168, gt=0, le=1_000_000)
    max_age_hours: float = Field(default=1, gt=0, le=1_000_000)


class Allowance(Settings):
    """An allowance names PII that is let through on purpose, and so is no leak."""

    pipelines: tuple[str, ...] = ()
    types: tuple[str, ...] = ()
    values: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _allows_something(self) -> Self:
        if not (self.types or self.values or self.fields):
            raise ValueError("say what is allowed with types, values or fields")
        return self


class LeakageSettings(Settings):
    """These are the keys under `monitor.leakage`."""

    canary_rate: Rate = None
    audit_rate: Rate = None
    ner: bool = False
    allow: tuple[Allowance, ...] = ()

    def allowances(self, pipeline: str) -> tuple[Allowance, ...]:
        return tuple(
            each for each in self.allow if pipeline in each.pipelines or not each.pipelines
        )


class SpikeSettings(Settings):
    """These are the keys under `monitor.spikes`."""

    window_seconds: float = Field(default=60, ge=3, le=3600)
    factor: float = Field(default=3, ge=1.5, le=1000)
    min_injections: int = Field(default=10, ge=1, le=1_000_000)
    flagged_share: float = Field(default=0.9, gt=0, le=1)
    max_delay_seconds: float = Field(default=300, ge=1, le=86_400)
    max_tenants: int = Field(default=100_000, ge=1, le=10_000_000)


class NotifySettings(Settings):
    """These settings say where alerts are sent."""

    alertmanager_url: _Url | None = None
    webhook_url: _Url | None = None
    token_file: Path | None = None


class MonitorSettings(Settings):
    """These are the keys under `monitor`."""

    review: ReviewSettings = ReviewSettings()
    leakage: LeakageSettings = LeakageSettings()
    spikes: SpikeSettings = SpikeSettings()
    notify: NotifySettings = NotifySettings()
