"""Settings, read from RAZBOR_* environment variables."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from razbor.contracts.errors import InputError
from razbor.contracts.model import DEFAULT_EMBEDDER, DEFAULT_MODEL
from razbor.contracts.validation import explain

PREFIX = "RAZBOR_"


def _listed(setting: str | None) -> list[str]:
    """The names in a setting that separates them by commas."""
    return [name.strip() for name in (setting or "").split(",") if name.strip()]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, frozen=True)

    home: Path = Field(default=Path("~/.razbor"))
    database_url: str | None = Field(default=None, repr=False)
    broker_url: str | None = Field(default=None, repr=False)
    model: str = DEFAULT_MODEL
    other_models: str | None = None
    only_models: str | None = None
    embedder: str = DEFAULT_EMBEDDER
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    processes: int | None = Field(default=None, ge=1)
    threads: int | None = Field(default=None, ge=1)
    loaded_models: int = Field(default=3, ge=2)
    lease_seconds: float = Field(default=15, ge=1)
    review_seconds: float = Field(default=300, gt=0)

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()

    @model_validator(mode="after")
    def _both_urls_or_none(self) -> Self:
        if (self.database_url is None) != (self.broker_url is None):
            raise ValueError("set both RAZBOR_DATABASE_URL and RAZBOR_BROKER_URL, or neither")
        return self

    @property
    def offered_models(self) -> list[str]:
        """The models that any producer may name over HTTP."""
        return list(dict.fromkeys([self.model, *_listed(self.other_models)]))

    @classmethod
    def load(cls) -> Self:
        try:
            return cls()
        except ValidationError as error:
            raise InputError(f"A {PREFIX}* setting is wrong: {explain(error)}.") from None

    @property
    def served_models(self) -> list[str]:
        """The names, as in a ModelRef, of the only models that workers take; empty for all."""
        folders = {name: Path(name).expanduser() for name in _listed(self.only_models)}
        return [
            str(path.resolve()) if path.is_dir() else name.partition("@")[0] for name, path in folders.items()
        ]

    def environment(self) -> dict[str, str]:
        """These settings as a child process would read them."""
        return {f"{PREFIX}{name.upper()}": str(value) for name, value in self if value is not None}
