"""The JSON calls for sessions."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any, Literal, get_type_hints

from fastapi import APIRouter, Header, Request, Response
from fastapi.routing import APIRoute
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PlainValidator,
    StrictStr,
    ValidationError,
)

from setcat_bayes.service.refusals import Refusal
from setcat_bayes.service.served import ServedTest
from setcat_bayes.service.sittings import MAX_ID, MAX_SECONDS, MAX_TEXT, Sitting, checked_id


def _id(value: Any) -> str:
    if type(value) not in (str, int):
        raise ValueError("give the id as text")
    return checked_id(str(value))


def _score(value: Any) -> int | str | None:
    if type(value) is float and value.is_integer():
        return int(value)
    if value is not None and type(value) not in (int, str):
        raise ValueError("give one of the item's codes: a whole number, or text")
    return value


def _detail(value: Any) -> str | None:
    return None if value is None else _id(str(value) if type(value) is float else value)


Id = Annotated[str, PlainValidator(_id, json_schema_input_type=str)]
Score = Annotated[int | str | None, PlainValidator(_score, json_schema_input_type=int | str | None)]
Details = dict[str, Annotated[str | None, PlainValidator(_detail, json_schema_input_type=str)]]
# Platforms send 0 for a time that they do not know.
Seconds = Annotated[
    float, Field(ge=0, le=MAX_SECONDS, strict=True), AfterValidator(lambda time: time or None)
]


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Start(_Body):
    person: Id | None = Field(None, description="In a test: who takes it.")
    covariates: Details = Field({}, description="In a test: for the bank's regression.")
    ratee: Id | None = Field(None, description="In a campaign: who is rated.")
    rater: Id | None = Field(None, description="In a campaign: who rates. Null is anonymous.")
    facets: Details = Field({}, description="In a campaign: a level of each of the bank's facets.")


class Skip(_Body):
    item: Id
    seconds: Seconds | None = Field(
        None, description="Left out, it is measured by the service. Null means unknown."
    )


class Answer(Skip):
    score: Score = Field(description="One of the item's codes. Null if it will be coded later.")
    text: Annotated[StrictStr, Field(max_length=MAX_TEXT)] | None = Field(
        None, description="What was written, for a human-coded item."
    )


class LateCode(_Body):
    item: Id
    score: Score


class Next(BaseModel):
    item: str | None = Field(description="The item to show. Null when the test is over.")


class Started(Next):
    session: str


class Given(BaseModel):
    item: str
    score: int | str | None


class Step(BaseModel):
    position: int
    seconds: float | None
    status: Literal["answered", "skipped", "awaiting"]
    text: str | None


class Estimate(BaseModel):
    dimensions: list[str]
    mean: list[float]
    sd: list[float]


class State(Next):
    answers: list[Given]
    steps: list[Step] = Field(description="More about each of the answers, in the same order.")
    estimate: Estimate = Field(description="Of the person, or of the ratee, so far.")


class _BusyRoute(APIRoute):
    """Calls ``endpoint(session, body)`` without FastAPI's general argument solver.

    That solver costs more than the rest of an answer, storage included.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        general, model = super().get_route_handler(), get_type_hints(self.endpoint)["body"]

        async def handle(request: Request) -> Response:
            try:
                body = model.model_validate_json(await request.body())
            except ValidationError:
                return await general(request)  # which words the refusal
            reply = await self.endpoint(request.path_params["session"], body)
            return Response(reply.model_dump_json(), media_type="application/json")

        return handle


def routes(test: ServedTest) -> APIRouter:
    router = APIRouter(prefix="/sessions", tags=["sessions"])
    sittings = test.sittings

    def seconds_of(body: Skip, sitting: Sitting) -> float | None:
        given = "seconds" in body.model_fields_set
        return body.seconds if given else sittings.seconds_taken(sitting)

    async def answer(session: str, body: Answer) -> Next:
        """Answer the pending item. A repeat is harmless; another answer to the item gets 409."""
        sitting = sittings.get(session)
        sittings.answer(sitting, body.item, body.score, seconds_of(body, sitting), body.text)
        return Next(item=sitting.item)

    router.add_api_route(
        "/{session}/answers", answer, methods=["POST"], route_class_override=_BusyRoute
    )

    @router.post("")
    async def start(
        body: Start, idempotency_key: Annotated[str | None, Header(max_length=MAX_ID)] = None
    ) -> Started:
        """Start a session. The same person, or rater and ratee, gets the same one again.

        An anonymous start is safe to repeat if it has a random Idempotency-Key header.
        """
        if body.covariates if test.is_campaign else body.facets:
            wrong = "covariates" if test.is_campaign else "facets"
            raise Refusal("this kind of test takes none.", wrong)
        details = {k: v for k, v in (body.covariates | body.facets).items() if v is not None}
        who = test.who(body.person, body.ratee, body.rater, details)
        test.check_details(details)
        sitting = sittings.start(who, idempotency_key and f"api:{idempotency_key}")
        return Started(session=sitting.id, item=sitting.item)

    @router.get("/{session}")
    async def read(session: str) -> State:
        """The pending item, the answers so far, and the estimate."""
        sitting = sittings.get(session)
        answers, estimate = sitting.session.answers, sitting.session.estimate
        return State(
            item=sitting.item,
            answers=[Given(**answer._asdict()) for answer in answers],
            steps=[Step(**answer._asdict()) for answer in answers],
            estimate=Estimate(
                dimensions=test.engine.bank.dimensions,
                mean=estimate.mean.tolist(),
                sd=estimate.sd.tolist(),
            ),
        )

    @router.post("/{session}/skips")
    async def skip(session: str, body: Skip) -> Next:
        """Pass over the pending item. It counts towards the length."""
        sitting = sittings.get(session)
        sittings.skip(sitting, body.item, seconds_of(body, sitting))
        return Next(item=sitting.item)

    @router.post("/{session}/codes")
    async def code(session: str, body: LateCode) -> Next:
        """Score a human-coded item that was answered earlier, during the test or after it."""
        if body.score is None:
            raise Refusal("give one of the item's codes.", "score")
        sitting = sittings.get(session)
        sittings.code(sitting, body.item, body.score)
        return Next(item=sitting.item)

    @router.post("/{session}/end")
    async def end(session: str) -> Next:
        """End the test early. Its answers are kept and scored."""
        sittings.end(sittings.get(session))
        return Next(item=None)

    return router
