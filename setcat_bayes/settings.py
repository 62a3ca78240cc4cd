"""Validated settings, from keyword arguments or TOML, with errors that name the key."""

import difflib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from setcat_bayes.errors import InputError

MAX_TOML_BYTES = 10_000_000


class Settings(BaseModel):
    """Frozen settings that refuse unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def checked(cls, values: Mapping[str, Any], source: str | Path = "Settings") -> Self:
        """Validate ``values``; an `InputError` lists every problem, starting with ``source``."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = [cls._describe(problem) for problem in error.errors()]
            raise InputError(f"{source}: " + " ".join(dict.fromkeys(problems))) from None

    @classmethod
    def _describe(cls, problem: Mapping[str, Any]) -> str:
        key = ".".join(str(part) for part in problem["loc"])
        if problem["type"] == "extra_forbidden":
            table: Any = cls
            for part in problem["loc"][:-1]:
                table = getattr(getattr(table, "model_fields", {}).get(part), "annotation", None)
            known = getattr(table, "model_fields", ())
            close = difflib.get_close_matches(str(problem["loc"][-1]), known, n=1)
            return f"unknown key {key!r}. " + (
                f"Did you mean {close[0]!r}?" if close else "Remove it or correct its name."
            )
        cause = problem["msg"].removeprefix("Value error, ").rstrip(".")
        if problem["type"] not in ("missing", "value_error"):
            cause += f", got {problem['input']!r:.60}"
        return f"{key}: {cause}." if key else f"{cause}."


def read_toml(path: str | Path) -> dict[str, Any]:
    """Read a TOML file, or raise an `InputError` that says why not."""
    try:
        if Path(path).stat().st_size > MAX_TOML_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_TOML_BYTES:,} bytes for settings.")
        return tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
