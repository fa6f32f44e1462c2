"""Settings from flags, then VOUCHDESK_* variables, then one TOML file."""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Any

from platformdirs import user_data_path
from pydantic import AfterValidator, Field, ValidationError
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
)

from vouchdesk.errors import VouchdeskError
from vouchdesk_models.media.limits import Limits
from vouchdesk_models.pack import SHIPPED
from vouchdesk_models.parallel import cores

UserPath = Annotated[Path, AfterValidator(Path.expanduser)]


class SettingsError(VouchdeskError):
    code = "bad_settings"


def home() -> Path:
    named = os.environ.get("VOUCHDESK_HOME")
    return Path(named).expanduser() if named else user_data_path("vouchdesk", appauthor=False)


def state_folder(name: str) -> Path:
    """A folder in VOUCHDESK_HOME, created on first use for its owner alone."""
    folder = home() / name
    try:
        home().mkdir(0o700, parents=True, exist_ok=True)
        folder.mkdir(0o700, exist_ok=True)
    except OSError as error:
        raise SettingsError(
            f"{folder} cannot be created: {error.strerror}. Set VOUCHDESK_HOME elsewhere."
        ) from error
    return folder


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="VOUCHDESK_", env_nested_delimiter="__", env_ignore_empty=True, extra="forbid"
    )

    host: str = Field("127.0.0.1", min_length=1)
    grpc_port: int = Field(50051, ge=0, le=65535)
    pack: UserPath = SHIPPED
    workers: int = Field(default_factory=cores, ge=1)
    queue_size: int = Field(32, ge=0)
    upload_idle_seconds: float = Field(60, gt=0)
    shutdown_grace_seconds: float = Field(30, ge=0)
    limits: Limits = Limits()

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, env_settings, InitSettingsSource(settings_cls, _from_file())


def load_settings(**flags: Any) -> Settings:
    """A flag that is None was not given."""
    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        problems = "; ".join(
            f"{'.'.join(map(str, problem['loc']))}: "
            + ("there is no such setting" if problem["type"] in _UNKNOWN else problem["msg"])
            for problem in error.errors()
        )
        raise SettingsError(
            f"A setting is wrong ({problems}). Check flags, VOUCHDESK_* variables and {_file()}."
        ) from error
    except ValueError as error:
        raise SettingsError(f"A VOUCHDESK_* variable is wrong: {error}") from error


_UNKNOWN = ("extra_forbidden", "unexpected_keyword_argument")


def _file() -> Path:
    return Path(os.environ.get("VOUCHDESK_CONFIG") or home() / "config.toml")


def _from_file() -> dict[str, Any]:
    if not os.environ.get("VOUCHDESK_CONFIG") and not _file().exists():
        return {}
    try:
        return tomllib.loads(_file().read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise SettingsError(f"{_file()} is not UTF-8 text. Save it as UTF-8.") from error
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise SettingsError(f"{_file()} cannot be read as TOML: {error}") from error
