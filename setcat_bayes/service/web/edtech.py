"""The six calls of 1EdTech Computer Adaptive Testing 1.0. Conformance is not certified."""

import base64
import json
import secrets
from datetime import UTC, datetime
from typing import Any

from fastapi import APIRouter, Depends, Request

from setcat_bayes.service.refusals import Forbidden, Refusal
from setcat_bayes.service.served import ServedTest
from setcat_bayes.service.sittings import Sitting, checked_id, session_id
from setcat_bayes.service.web.edtech_results import Lenient, Results, submit, xml_name

PREFIX = "/ims/cat/v1p0"


class Section(Lenient):
    sectionConfiguration: str
    qtiUsagedata: str | None = None
    qtiMetadata: dict[str, Any] | str | None = None


class KeyValue(Lenient):
    key: str
    value: str


class NewSession(Lenient):
    priorData: list[KeyValue] | None = None


def routes(test: ServedTest) -> APIRouter:
    router = APIRouter(prefix=PREFIX, tags=["1EdTech"])
    sections, sittings = test.sections, test.sittings
    names = {item: xml_name(item) for item in test.engine.pool.items}
    items = {item: item for item in names} | {name: item for item, name in names.items()}
    configure, deliver = [Depends(_needs("configure"))], [Depends(_needs("deliver"))]

    def next_step(sitting: Sitting) -> dict[str, Any]:
        if sitting.item is None:
            return {"sessionState": None}
        return {
            "nextItems": {"itemIdentifiers": [names[sitting.item]], "stageLength": 1},
            "sessionState": str(len(sitting.session.answers) + 1),
        }

    @router.post("/sections", status_code=201, dependencies=configure)
    async def create_section(body: Section) -> dict[str, Any]:
        """createSection. Every section delivers the test that this process serves."""
        if _configuration(body.sectionConfiguration).get("test", test.name) != test.name:
            raise Refusal(f"this process serves test {test.name!r}.", "sectionConfiguration")
        return {"sectionIdentifier": sections.create(body.model_dump(exclude_none=True))}

    @router.get("/sections/{section}", dependencies=configure)
    async def get_section(section: str) -> dict[str, Any]:
        """getSection."""
        definition = sections.definition(section)
        return {"items": {"itemIdentifiers": list(names.values())}, "section": definition}

    @router.delete("/sections/{section}", status_code=204, dependencies=configure)
    async def end_section(section: str) -> None:
        """endSection. Open sessions end, and all answers are kept."""
        sections.end(section)

    @router.post("/sections/{section}/sessions", status_code=201, dependencies=deliver)
    async def create_session(section: str, request: Request) -> dict[str, Any]:
        """createSession. priorData may give person, ratee, rater, covariates and facets."""
        given = _configuration(sections.definition(section)["sectionConfiguration"])
        given |= _prior_data(await request.body())
        wanted = ["ratee", "rater"] if test.is_campaign else ["person"]
        try:
            known = {k: checked_id(str(given[k])) for k in wanted + test.details if given.get(k)}
        except ValueError as error:
            raise Refusal(f"{error}.", "priorData") from None
        details = {name: known.pop(name) for name in test.details if name in known}
        test.check_details(details)
        key = secrets.token_hex(16)
        if not test.is_campaign:
            known.setdefault("person", session_id(key))
        sitting = sittings.start(test.who(**known, details=details), key)
        sections.join(section, sitting)
        return {"sessionIdentifier": sitting.id, **next_step(sitting)}

    @router.post(
        "/sections/{section}/sessions/{session}/results", status_code=201, dependencies=deliver
    )
    async def submit_results(section: str, session: str, body: Results) -> dict[str, Any]:
        """submitResults, with only the new results or with all so far."""
        sitting = sections.sitting(section, session)
        submit(test, sitting, body.assessmentResult.itemResult, items)
        return {**next_step(sitting), "assessmentResult": _assessment_result(test, sitting)}

    @router.delete("/sections/{section}/sessions/{session}", status_code=204, dependencies=deliver)
    async def end_session(section: str, session: str) -> None:
        """endSession. The answers are kept."""
        sittings.end(sections.sitting(section, session))

    return router


def _needs(scope: str) -> Any:
    async def check(request: Request) -> None:
        if not {"api", scope} & {*request.scope["grants"]}:
            raise Forbidden(f"this call needs the scope 'api' or {scope!r}.", "Authorization")

    return check


def _configuration(encoded: str) -> dict[str, Any]:
    """The keys of a section's configuration. Content other than a JSON object has none."""
    try:
        content = base64.b64decode("".join(encoded.split()), validate=True)
    except ValueError:
        raise Refusal("it is not base64 text.", "sectionConfiguration") from None
    try:
        keys = json.loads(content)
    except (ValueError, RecursionError):
        return {}
    return keys if isinstance(keys, dict) else {}


def _prior_data(body: bytes) -> dict[str, str]:
    # Every field is optional, and PHP writes an empty object as [].
    if body.strip() in (b"", b"[]"):
        return {}
    try:
        return {
            pair.key: pair.value for pair in NewSession.model_validate_json(body).priorData or ()
        }
    except ValueError:
        raise Refusal("send a JSON object, with a list of key and value.", "priorData") from None


def _assessment_result(test: ServedTest, sitting: Sitting) -> dict[str, Any]:
    estimate = sitting.session.estimate
    outcomes = [
        {
            "identifier": xml_name(dimension + suffix),
            "cardinality": "single",
            "baseType": "float",
            "value": [{"value": repr(value)}],
        }
        for suffix, values in (("", estimate.mean), ("_sd", estimate.sd))
        for dimension, value in zip(test.engine.bank.dimensions, values.tolist(), strict=True)
    ]
    result = {"identifier": xml_name(test.name), "datestamp": datetime.now(UTC).isoformat()}
    return {"testResult": result | {"outcomeVariables": outcomes}}
