"""The items or columns that a user's name or pattern stands for."""

from collections.abc import Iterable

from setcat_bayes.data.cells import header_key, tidy


class Names:
    """Ids to choose from: by exact name, else in any letter case, with ``*`` for any text."""

    def __init__(self, names: Iterable[str]) -> None:
        self._keys = {name: header_key(name) for name in names}
        self._by_key: dict[str, list[str]] = {}
        for name, key in self._keys.items():
            self._by_key.setdefault(key, []).append(name)

    def spelled(self, name: str) -> list[str]:
        name = tidy(name)
        return [name] if name in self._keys else self._by_key.get(header_key(name), [])

    def matching(self, pattern: str) -> list[str]:
        if found := self.spelled(pattern):
            return found
        if "*" in pattern:
            parts = tidy(pattern).casefold().split("*")
            return [name for name in self._keys if _fits(name.casefold(), parts)]
        return []

    def matching_any(self, patterns: Iterable[str]) -> set[str]:
        return {name for pattern in patterns for name in self.matching(pattern)}


def _fits(text: str, parts: list[str]) -> bool:
    # Not fnmatch: survey tools put brackets and question marks in their column names.
    first, *middle, last = parts
    start = len(first)
    for part in middle:
        start = text.find(part, start)
        if start < 0:
            return False
        start += len(part)
    return text.startswith(first) and text[start:].endswith(last)
