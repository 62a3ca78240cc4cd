"""The tables that an organiser hands in: rosters, and codes for written answers."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from setcat_bayes.data import Code, Table, read_table
from setcat_bayes.data.ids import id_column
from setcat_bayes.data.layout import PERSON_HEADERS
from setcat_bayes.data.spec import as_code
from setcat_bayes.data.wording import Findings
from setcat_bayes.errors import InputError
from setcat_bayes.service.refusals import Refusal
from setcat_bayes.service.roster import Invitation
from setcat_bayes.service.served import ServedTest
from setcat_bayes.service.sittings import checked_id

MAX_ROWS = 200_000
_WHO = {"person": "those who take the test", "rater": "those who rate", "ratee": "those rated"}


def read_roster(test: ServedTest, content: bytes) -> tuple[pd.DataFrame, list[Invitation]]:
    """The roster's rows, and the invitation in each. Nothing changes, so a thread may call it."""
    test.require_wording()
    ids = ["rater", "ratee"] if test.is_campaign else ["person"]
    table = _with_ids(_read(content, "The roster", [], [*ids, "ratee_name", *test.details]), ids)
    findings = Findings()
    for header in ids:
        id_column(table, header, findings)
    findings.stop_on_problems()
    used = table.frame.filter([*ids, "ratee_name", *test.details])
    bank, invitations, checked = test.engine.bank, [], set()
    for number, record in zip(table.rows, used.to_dict("records"), strict=True):
        row = {str(name): cell for name, cell in record.items() if isinstance(cell, str)}
        details = {name: row[name] for name in test.details if name in row}
        try:
            respondent, *ratee = (checked_id(row[header]) for header in ids)
            if (values := tuple(details.items())) not in checked:
                test.check_details(details)
                checked.add(values)
        except ValueError as error:
            raise table.error(number, f"{str(error).rstrip('.')}.") from None
        if not bank.is_rating:
            invitations.append(Invitation(respondent, test.who(respondent, details=details)))
            continue
        rater = None if test.settings.anonymous else respondent
        who = test.who(ratee=ratee[0], rater=rater, details=details)
        label = " · ".join([row.get("ratee_name", ratee[0]), *details.values()])
        invitations.append(Invitation(respondent, who, label))
    return table.frame, invitations


def _with_ids(table: Table, ids: list[str]) -> Table:
    """In a test the people may have any usual header. Who rates whom is never guessed."""
    if ids == ["person"] and (header := next(filter(None, map(table.find, PERSON_HEADERS)), None)):
        table = table.renamed({header: "person"})
    for name in ids:
        if name not in table.names:
            raise InputError(f"{table.lacks(name)} Give that name to the column of {_WHO[name]}.")
    return table


def links_table(
    roster: pd.DataFrame, invitations: Sequence[Invitation], links: dict[str, str], address: str
) -> pd.DataFrame:
    """One row per respondent, with the roster's columns about them, for a mail merge."""
    respondents = pd.Series([invitation.respondent for invitation in invitations], roster.index)
    own = roster.columns[roster.groupby(respondents).nunique().max() <= 1]
    table = roster.loc[~respondents.duplicated(), own.difference(["ratee", "ratee_name"], False)]
    secrets = respondents[table.index].map(links).astype("str")
    note = secrets.isna().map({True: "keeps the earlier link", False: ""})
    return table.assign(link=f"{address}/r/" + secrets, link_note=note)


def read_codes(content: bytes) -> Table:
    return _read(content, "The coded answers", ["session", "item", "score"], [])


def store_codes(test: ServedTest, table: Table) -> int:
    """Store every row that has a score, or none if one is wrong. Return how many were new."""
    rows = table.frame.loc[table.frame["score"].notna(), ["session", "item", "score"]].fillna("")
    codes: dict[tuple[str, str], Code] = {}
    for number, session, item, cell in rows.itertuples():
        try:
            score = as_code(cell)
            is_new = test.sittings.needs_code(test.sittings.get(session), item, score)
            if is_new and codes.setdefault((session, item), score) != score:
                raise Refusal("an earlier row gives this answer another.", "score")
        except Refusal as refusal:
            refusal.args = table.error(number, str(refusal)).args
            raise
    for (session, item), score in codes.items():
        test.sittings.code(test.sittings.get(session), item, score)
    return len(codes)


def _read(content: bytes, name: str, required: list[str], optional: list[str]) -> Table:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / ("table.xlsx" if content.startswith(b"PK\x03\x04") else "table.csv")
        path.write_bytes(content)
        try:
            table = read_table(path, required=required, optional=optional)
        except InputError as error:
            raise InputError(str(error).replace(str(path), name)) from None
    if not 0 < len(table) <= MAX_ROWS:
        raise InputError(f"{name} must have 1 to {MAX_ROWS:,} rows, not {len(table):,}.")
    return replace(table, name=name)
