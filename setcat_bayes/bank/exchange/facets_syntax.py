"""The grammar of a Facets specification file, as far as anchors need it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from setcat_bayes.data.wording import quoted
from setcat_bayes.errors import InputError

MAX_BYTES = 200_000_000
_MOST_ELEMENTS = 2_000_000
# Names may be cut short; these are the fewest letters that tell each from all the others.
_NAMES = {
    "facets": 2, "positive": 2, "negative": 2, "models": 2, "ratingscale": 2, "labels": 2,
    "data": 2, "umean": 2, "uscale": 4, "interrater": 3, "dvalues": 2,
}  # fmt: skip
_TOKEN = re.compile(r'"[^"]*"|[;=,\t]|[^;=,\t"]+|"')


class Line(NamedTuple):
    where: str
    fields: tuple[str, ...]

    def text(self, place: int) -> str:
        return self.fields[place] if place < len(self.fields) else ""

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.where}: {cause}")

    def number(self, place: int) -> float | None:
        """The number in a field; None if it is blank."""
        if not (text := self.text(place)):
            return None
        if not re.fullmatch(r"[-+]?(\d{1,6}\.?\d*|\.\d+)([eE](-\d{1,3}|\+?0{0,2}[0-2]))?", text):
            raise self.error(f"{quoted(text)} is not a number.")
        return float(text)

    def whole(self, place: int) -> int:
        if not re.fullmatch(r"[0-9]{1,9}", self.text(place)):
            raise self.error(f"a whole number was expected, not {quoted(self.text(place))}.")
        return int(self.text(place))

    def span(self, place: int) -> range:
        """The elements that a field such as ``7`` or ``1-10`` names."""
        ends = Line(self.where, tuple(end.strip() for end in self.text(place).split("-", 1)))
        return range(ends.whole(0), ends.whole(len(ends.fields) - 1) + 1)


@dataclass
class Facet:
    name: str
    flag: str
    elements: dict[int, Line] = field(default_factory=dict)


@dataclass
class Specification:
    settings: dict[str, Line] = field(default_factory=dict)
    models: list[Line] = field(default_factory=list)
    scales: dict[str, list[Line]] = field(default_factory=dict)  # the heading, then categories
    facets: dict[int, Facet] = field(default_factory=dict)


def parse(path: Path, encoding: str) -> Specification:
    found, lines = Specification(), _lines(path, encoding)
    pending = next(lines, None)
    while (line := pending) is not None:
        name, rest = _setting(line), Line(line.where, line.fields[1:])
        pending = next(lines, None)
        if name == "data":
            break
        if name == "models" and any(rest.fields):
            found.models.append(rest)
        if name in ("models", "ratingscale", "dvalues") and (name != "dvalues" or not rest.text(0)):
            entries = []
            while pending and re.match(r"[-?#$@\d]|[xX]$", pending.text(0)):
                entries.append(pending)
                pending = next(lines, None)
            if name == "models":
                found.models += entries
            elif name == "ratingscale":
                found.scales[rest.text(0).casefold()] = [rest, *entries]
        elif name == "labels":
            pending = _read_labels(line, pending, lines, found)
        elif name:
            found.settings[name] = rest
    return found


def _read_labels(
    start: Line, pending: Line | None, lines: Iterator[Line], found: Specification
) -> Line | None:
    """Read every facet's list, and return the line after them."""
    while pending and pending.text(0).isdigit():
        if pending.whole(0) in found.facets:
            raise pending.error("this facet is listed twice. Is a * one too many?")
        facet = Facet(pending.text(1) or f"facet {pending.text(0)}", pending.text(2).upper())
        found.facets[pending.whole(0)] = facet
        while (element := next(lines, None)) and not element.text(0).startswith("*"):
            numbers = element.span(0)
            if len(facet.elements) + len(numbers) > _MOST_ELEMENTS:
                raise element.error(f"a facet is over the limit of {_MOST_ELEMENTS:,} elements.")
            facet.elements.update(dict.fromkeys(numbers, element))
        if element is None:
            raise pending.error("this list is not closed by *. Is the file cut short?")
        pending = next(lines, None)
    if not found.facets:
        raise start.error("no labels follow. If they are in another file, paste them in here.")
    return pending


def _setting(line: Line) -> str | None:
    key = re.sub(r"\(.*\)|[^a-z]", "", line.text(0).lower())
    return next((n for n, least in _NAMES.items() if len(key) >= least and n.startswith(key)), None)


def _lines(path: Path, encoding: str) -> Iterator[Line]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_BYTES:,} bytes.")
        text = path.read_text(encoding=encoding).removeprefix("\ufeff")
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except (UnicodeError, LookupError):
        raise InputError(
            f"{path} is not {encoding} text. Name its encoding, as in --encoding cp1252."
        ) from None
    for number, row in enumerate(text.split("\n"), 1):
        fields = [""]
        # A tab beside another separator is only spacing.
        for token in _TOKEN.findall(re.sub(r"\s*([=,;])\s*(?=[^\"]*$)", r"\1", row.strip()[:2000])):
            if token == ";":
                break
            if token in ("=", ",", "\t"):
                fields.append("")
            else:
                fields[-1] += token.strip('"')
        if any(fields):
            yield Line(f"{path}, line {number}", tuple(part.strip() for part in fields))
