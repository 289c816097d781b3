"""What defines a model on the command line, and the TOML file that stores it."""

from __future__ import annotations

import tomllib
from dataclasses import dataclass, fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from symlik.errors import DeclarationError

FORMAT = 1


@dataclass(frozen=True)
class Recipe:
    """Each field is a key of the model file, so renaming or removing one makes a new FORMAT."""

    density: str | None = None
    family: str | None = None
    support: str | None = None
    params: str | None = None
    known: str | None = None
    covariates: str | None = None
    discrete: bool = False
    integers: str | None = None
    variable: str | None = None
    name: str | None = None
    cdf: str | None = None
    normalize: bool = False
    substitute: dict[str, str] | None = None
    truncated: str | None = None
    censored: str | None = None


def read_model_file(path: str) -> Recipe:
    try:
        table = tomllib.loads(Path(path).read_text("utf-8-sig"))
    except OSError as error:
        raise DeclarationError(
            f"Cannot open the model file {path}: {error.strerror}. Check the path."
        ) from error
    except UnicodeError as error:
        raise DeclarationError(f"{path} is not in UTF-8, which TOML requires. Save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise DeclarationError(
            f'{path} is not valid TOML: {error}. Write each line as key = "text".'
        ) from error
    _check_format(path, table.pop("format", FORMAT))
    for key, value in table.items():
        _check_entry(path, key, value)
    if ("density" in table) == ("family" in table):
        raise DeclarationError(
            f"{path} needs either density, a formula, or family, a catalog name. Give one."
        )
    return Recipe(**table)


def _check_format(path: str, number: Any) -> None:
    if type(number) is not int or number < 1:
        raise DeclarationError(
            f"{path} has format = {number!r}, which is no format's number. Write format = 1."
        )
    if number > FORMAT:
        raise DeclarationError(
            f"{path} is in format {number}, but this symlik reads formats up to {FORMAT}. Upgrade symlik."
        )


def _check_entry(path: str, key: str, value: Any) -> None:
    defaults = {field.name: field.default for field in fields(Recipe)}
    if key not in defaults:
        close = get_close_matches(key.lower(), defaults, n=1)
        remedy = f"Did you mean {close[0]}?" if close else f"The keys are format, {', '.join(defaults)}."
        raise DeclarationError(f"{path} has the unknown key {key!r}. {remedy}")
    if key == "substitute":
        valid = isinstance(value, dict) and all(isinstance(formula, str) for formula in value.values())
        wanted = 'a table of formulas in quotes, such as substitute = { lambda = "exp(a)" }'
    elif defaults[key] is False:
        valid, wanted = isinstance(value, bool), "true or false, without quotes"
    else:
        valid, wanted = isinstance(value, str), "text in quotes"
    if not valid:
        raise DeclarationError(f"In {path}, {key} is {value!r}. It must be {wanted}.")
