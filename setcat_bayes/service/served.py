"""A test as it is served: its engine, rebuilt from the log, with its roster and wording."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any

from setcat_bayes.cat import load_test
from setcat_bayes.cat.saving import bank_digest
from setcat_bayes.data.wording import quoted
from setcat_bayes.errors import InputError
from setcat_bayes.service.refusals import Refusal
from setcat_bayes.service.roster import Roster
from setcat_bayes.service.sections import Sections
from setcat_bayes.service.settings import ServiceSettings
from setcat_bayes.service.sittings import Sittings, Who
from setcat_bayes.service.storage.database import Database
from setcat_bayes.service.storage.log import Log
from setcat_bayes.service.wording import read_wording
from setcat_bayes.settings import read_toml


class ServedTest:
    """Owns the test in ``database`` (by default an SQLite file beside ``path``) until `close`."""

    def __init__(self, path: Path, database: str | Path | None = None) -> None:
        keys = read_toml(path)
        self.settings = ServiceSettings.checked(keys.pop("service", {}), f"{path}, [service]")
        self.name = self.settings.name or path.stem
        self.engine: Any = load_test(path)
        self.is_campaign: bool = self.engine.bank.is_rating
        if self.settings.anonymous and not self.is_campaign:
            raise InputError(f"{path}: only a rating campaign can be anonymous.")
        items = None if self.settings.items is None else path.parent / self.settings.items
        self.wording, self._wording_problems = read_wording(self.engine, items)

        del keys["bank"]
        self.database = Database(
            database or path.with_suffix(".sqlite"),
            self.name,
            bank=bank_digest(self.engine.bank),
            settings=keys | {"anonymous": self.settings.anonymous},
        )
        try:
            self.log = Log(self.database)
            self.sittings = Sittings(self.engine, self.log)
            self.sections = Sections(self.sittings, self.log)
            self.roster = Roster(
                self.sittings, self.log, self.database.ties(), anonymous=self.settings.anonymous
            )
            self._replay()
            if self.roster.has_links:
                self.require_wording()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.database.close()

    def require_wording(self) -> None:
        """Pages need what the API does not: a way to show every item."""
        if problems := self._wording_problems.problems:
            raise InputError(
                f"Respondents could not answer every item. {' '.join(problems)} "
                'Add a table with item, text, options and key: items = "FILE" under [service].'
            )

    @cached_property
    def details(self) -> list[str]:
        """What a sitting may be told beyond its ids: a campaign's facets, or the covariates."""
        if self.is_campaign:
            return list(self.engine.facets)
        regression = self.engine.bank.regression
        return [] if regression is None else regression.columns

    def check_details(self, details: dict[str, str]) -> None:
        """Refuse a name or a value that the engine does not know."""
        kind = "facets" if self.is_campaign else "covariates"
        if unknown := [name for name in details if name not in self.details]:
            raise Refusal(f"{quoted(unknown[0])} is not among {self.details}.", kind)
        if details and not self.is_campaign:
            try:
                self.engine.bank.prior_for(dict.fromkeys(self.details) | details)
            except InputError as error:
                raise Refusal(str(error), kind) from None

    def who(
        self,
        person: str | None = None,
        ratee: str | None = None,
        rater: str | None = None,
        details: dict[str, str] | None = None,
    ) -> Who:
        """Check that the ids suit this kind of test."""
        kind = "facets" if self.is_campaign else "covariates"
        extra = {kind: dict.fromkeys(self.details) | details} if details else {}
        if not self.is_campaign:
            if person is None or (ratee, rater) != (None, None):
                raise Refusal("this test takes a person, and no ratee or rater.", "person")
            return {"person": person, **extra}
        if ratee is None or person is not None:
            raise Refusal("this campaign takes a ratee and a rater, and no person.", "ratee")
        if self.settings.anonymous and rater is not None:
            raise Refusal("this campaign is anonymous, so leave the rater out.", "rater")
        return {"ratee": ratee, "rater": rater, **extra}

    def _replay(self) -> None:
        ended = self.database.sessions_with("end")
        for event in self.database.events():
            body = json.loads(event.body)
            try:
                if event.kind in Roster.EVENTS:
                    self.roster.replay(event.kind, body)
                elif event.kind in Sections.EVENTS:
                    self.sections.replay(event.kind, event.session, body)
                elif event.kind in Sittings.EVENTS and event.session is not None:
                    self.sittings.replay(event.kind, event.session, body, event.session in ended)
                else:
                    raise InputError(f"this release does not know {event.kind!r}.")
            except InputError as error:
                raise InputError(
                    f"{self.database.place}: event {event.number} of test {self.name!r} cannot be "
                    f"replayed: {error} Put back the files and the release that it ran with."
                ) from None
