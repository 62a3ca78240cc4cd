"""How to read a file of responses: the ``[data]`` table of a model spec."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StrictInt, StrictStr, model_validator

from setcat_bayes.data.cells import cell_text, tidy
from setcat_bayes.data.limits import MAX_CATEGORIES, MAX_CODES
from setcat_bayes.data.scale import Code
from setcat_bayes.data.wording import listed
from setcat_bayes.settings import Settings

_WHOLE = re.compile(r"([+-]?[0-9]{1,15})(?:[.,]0*)?(?:e\+?0+)?")
_RUN = re.compile(r"(-?[0-9]{1,9})\s*(?:\.\.|-|–|:|to)\s*(-?[0-9]{1,9})")
_PLAIN = str.maketrans("−‘’“”", "-''\"\"")
_TRUTH = {"true": 1, "false": 0}


def code_key(code: Code) -> Code:
    """What spellings of one answer share: ``3.0`` is 3, ``TRUE`` is 1, and case does not count."""
    if not isinstance(code, str):
        return code
    text = " ".join(unicodedata.normalize("NFKC", code).translate(_PLAIN).casefold().split())
    whole = _WHOLE.fullmatch(text)
    return int(whole[1]) if whole else _TRUTH.get(text, text)


def as_code(value: Any) -> Code:
    """A whole number as an integer, and anything else as text in the user's spelling."""
    text = tidy(cell_text(value))
    key = code_key(text)
    return key if isinstance(key, int) and text.casefold() not in _TRUTH else text


def split_list(text: str) -> list[str]:
    """Split on ``|`` if there is one, so that labels can hold commas; otherwise on commas."""
    return [part.strip() for part in text.split("|" if "|" in text else ",") if part.strip()]


def parse_codes(value: Any) -> tuple[Code, ...]:
    """Codes from a list, one value, a run such as ``"1..5"``, or text such as ``"A|B|C"``."""
    if isinstance(value, str):
        value = split_list(value)
    elif isinstance(value, Mapping) or not isinstance(value, Iterable):
        value = [value]
    else:
        return tuple(map(_one_code, value))
    codes: list[Code] = []
    for part in value:
        # "1-2" among other labels is a label; only "1..2" is always a run.
        run = _RUN.fullmatch(part) if isinstance(part, str) else None
        if run is None or (len(value) > 1 and ".." not in part):
            codes.append(_one_code(part))
            continue
        first, last = int(run[1]), int(run[2])
        if not 0 < last - first < MAX_CODES:
            raise ValueError(f"{part!r} must run upwards, over at most {MAX_CODES} codes")
        codes.extend(range(first, last + 1))
    return tuple(codes)


def _one_code(value: Any) -> Code:
    if isinstance(value, Iterable) and not isinstance(value, str):
        raise ValueError("a code must be a number or a text")
    return as_code(value)


def check_scale(codes: tuple[Code, ...]) -> tuple[Code, ...]:
    if not 2 <= len(codes) <= MAX_CATEGORIES:
        raise ValueError(
            f"a scale needs at least 2 codes, and the limit is {MAX_CATEGORIES} categories; got "
            f'{len(codes)}. List them from lowest to highest, as in "1..5" or "never|often"'
        )
    if "" in codes or len(set(map(code_key, codes))) < len(codes):
        raise ValueError(f"the codes of a scale must differ and not be blank, got {listed(codes)}")
    return codes


def _check_credit(credit: dict[str, int]) -> dict[str, int]:
    keys = {code_key(code) for code in credit}
    if not any(credit.values()) or "" in keys or not len(credit) == len(keys) <= MAX_CODES:
        raise ValueError(f"give up to {MAX_CODES} different codes, and credit for at least one")
    if 0 not in credit.values():
        raise ValueError("give at least one code a score of 0")
    return credit


def _names(value: Any) -> Any:
    if isinstance(value, str):
        return (value,)
    if isinstance(value, Iterable) and not isinstance(value, Mapping):
        return tuple(cell_text(name) if isinstance(name, int) else name for name in value)
    return value


def _text_keys(value: Any) -> Any:
    return {cell_text(k): v for k, v in value.items()} if isinstance(value, Mapping) else value


type _Codes = Annotated[tuple[StrictInt | StrictStr, ...], BeforeValidator(parse_codes)]
type _ScaleCodes = Annotated[_Codes, AfterValidator(check_scale)]
type _Names = Annotated[tuple[str, ...], BeforeValidator(_names)]
type _ByItem[T] = Annotated[dict[str, T], BeforeValidator(_text_keys)]
type _Credit = Annotated[
    dict[str, Annotated[int, Field(ge=0, lt=MAX_CATEGORIES)]],
    BeforeValidator(_text_keys),
    AfterValidator(_check_credit),
]


class DataSpec(Settings):
    """Every key is optional. Wherever items or columns are listed, ``*`` stands for any text."""

    # The columns, where they are not called by these names.
    person: str | None = None
    rater: str | None = None
    ratee: str | None = None
    evaluation: str | None = None
    item: str | None = None
    score: str | None = None
    position: str | None = None
    seconds: str | None = None
    facets: _Names = ()  # further id columns: class, course, occasion; in a test, covariates
    item_columns: _Names = ()  # the items to read; by default all
    ignore: _Names = ()  # columns or items to leave out

    # The answer codes, from lowest to highest.
    scale: _ScaleCodes | None = None
    labels: _Names = ()  # the wording of each code of `scale`
    scales: _ByItem[_ScaleCodes] = Field(default_factory=dict)
    reverse: _Names = ()
    keys: _ByItem[_Codes] = Field(default_factory=dict)  # the right options
    credit: _ByItem[_Credit] = Field(default_factory=dict)  # code to score

    # Answers that were not given.
    missing: _Codes = ()
    omitted: _Codes = ()
    not_reached: _Codes = ()
    omitted_as: Literal["missing", "wrong"] = "missing"
    not_reached_as: Literal["missing", "wrong"] = "missing"

    duplicates: Literal["refuse", "first", "last"] = "refuse"
    keep_identities: bool = False  # keep names and addresses that serve as ids
    encoding: str = "utf-8"
    sheet: str | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.person is not None and (self.rater is not None or self.ratee is not None):
            raise ValueError("name either person (a test) or ratee and rater (ratings), not both")
        if self.labels and len(self.labels) != len(self.scale or ()):
            raise ValueError("labels needs a scale with as many codes as there are labels")
        meanings: dict[Code, str] = {}
        for meaning in ("scale", "missing", "omitted", "not_reached"):
            for code in getattr(self, meaning) or ():
                if (other := meanings.setdefault(code_key(code), meaning)) != meaning:
                    raise ValueError(f"the code {code!r} is in both {other} and {meaning}")
        return self

    @classmethod
    def of(cls, spec: "DataSpec | Mapping[str, Any] | None") -> "DataSpec":
        if spec is None:
            return cls.model_construct()  # the defaults need no validator to be built
        return spec if isinstance(spec, DataSpec) else cls.checked(spec, "Data settings")
