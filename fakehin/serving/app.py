"""The routes. Each reads its rows and calls the predictor as the command of its name does."""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

import polars as pl
from fastapi import APIRouter, Depends, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.requests import ClientDisconnect

from fakehin.errors import RunError, UserError, clipped, unknown
from fakehin.inference.explanation.evidence import Explanation
from fakehin.inference.explanation.explainer import BRIEF, FULL, Depth
from fakehin.inference.matcher import TOP
from fakehin.inference.predictor import Predictor
from fakehin.reports.predictions import rounded
from fakehin.serving import guards, limits, schemas, views
from fakehin.serving.limits import TooLarge
from fakehin.serving.privacy import Answer, for_http, privately
from fakehin.serving.read_claims import records_of
from fakehin.serving.scheduling import Abandoned, Batcher, Lane
from fakehin.serving.single_claims import SingleClaims
from fakehin.serving.submission import Submission

PAGE = Path(__file__).with_name("page")
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_NOTES_BYTES = 3000
"""Proxies refuse an answer whose headers pass about 4 kB."""


def create_app(predictor: Predictor, token: str | None = None, hosts: list[str] | None = None) -> FastAPI:
    """`hosts` are the names that it answers to, beside loopback's and the address that it is called at."""
    app = FastAPI(
        title="fakehin",
        version=version("fakehin"),
        summary="Scores, ranks, matches and explains claims. It stores none of them.",
        docs_url=None,  # both of these pages load scripts from other hosts
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # it would be handed the bodies
        exception_handlers=dict.fromkeys(
            (UserError, RequestValidationError, Abandoned, ClientDisconnect), _problem
        ),
    )
    app.add_middleware(guards.OwnSiteOnly, hosts=[*guards.LOOPBACK_NAMES, *(hosts or ())])
    app.state.node_types = [node.node_type for node in predictor.dataset.layout().nodes]
    app.state.small, app.state.large = Lane(), Lane()
    for routes in (_endpoints(predictor, bool(token)), _page_routes(predictor)):
        app.include_router(routes, dependencies=[guards.bearer(token)] if token else [])
    app.mount("/static", StaticFiles(directory=PAGE))

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(PAGE / "index.html")

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answers once the model is ready, and needs no token."""
        return {"status": "ok"}

    return app


async def _submission(
    request: Request,
    filename: Annotated[str | None, Query(description="The body is this file, and not a JSON list.")] = None,
    text_column: Annotated[
        str | None, Query(description="Where the claim is, if not as in training.")
    ] = None,
    id_column: str | None = None,
    node: Annotated[list[str] | None, Query(description="TYPE=COLUMN, such as creator=Speaker.")] = None,
    encoding: Annotated[str | None, Query(description="The file's. By default, detected.")] = None,
) -> Submission:
    nodes = dict(pair.partition("=")[::2] for pair in node or ())
    for stranger in nodes.keys() - request.app.state.node_types:
        raise unknown("node type", stranger, request.app.state.node_types)
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise UserError("Send a file's own bytes as the body, with ?filename= and its name, and not a form.")
    columns = {"text_column": text_column, "id_column": id_column, "node": nodes, "encoding": encoding}
    return Submission(await _body(request), filename, {key: value for key, value in columns.items() if value})


async def _body(request: Request) -> bytes:
    """Refused by its stated length, or as soon as its chunks add up to too much."""
    too_large = partial(TooLarge, "The request", f"{limits.MAX_BODY_BYTES / 1e6:g} MB")
    if int(request.headers.get("content-length", 0)) > limits.MAX_BODY_BYTES:
        raise too_large()
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limits.MAX_BODY_BYTES:
            raise too_large()
    return bytes(body)


Sent = Annotated[Submission, Depends(_submission)]


def _endpoints(predictor: Predictor, guarded: bool) -> APIRouter:
    routes, singles = APIRouter(), Batcher(SingleClaims(predictor).score)

    def post(path: str, row: Any, most: int = limits.MAX_ROWS) -> Any:
        body = schemas.request_body(predictor.dataset.layout(), most)
        return routes.post(path, responses=schemas.responses(row, guarded), openapi_extra=body)

    scores = predictor.predict([])
    ranked = predictor.predict([], rank=True) if predictor.task.fake_classes else scores

    @post("/predict", schemas.rows_like("Scores", scores))
    async def predict(request: Request, sent: Sent) -> Response:
        """Each row's probabilities, in order."""
        if sent.is_small and not sent.columns and len(sent.rows) == 1 and SingleClaims.takes(sent.rows[0]):
            if isinstance(answer := await singles.run(sent.rows[0]), UserError):
                raise answer
            return _response(Answer(_json([answer.value]), answer.notes))
        return await _in_turn(request, sent, lambda: _json(predictor.predict(sent.read(predictor.read))))

    @post("/rank", schemas.rows_like("Ranked", ranked))
    async def rank(
        request: Request,
        sent: Sent,
        top: Annotated[int | None, Query(ge=1, le=limits.MAX_ROWS, description="Keep so many.")] = None,
        stories: Annotated[bool, Query(description="Keep one row for each story.")] = False,
    ) -> Response:
        """The likeliest fakes first, with their own columns, stories, flags, reasons and past verdicts."""
        queue = partial(predictor.predict, rank=True, top=top, stories=stories)
        return await _in_turn(request, sent, lambda: _json(queue(sent.read(predictor.read))))

    @post("/match", schemas.rows_like("Match", predictor.matcher.match([])))
    async def match(
        request: Request,
        sent: Sent,
        top: Annotated[int, Query(ge=1, le=limits.MAX_MATCHES, description="Matches for each row.")] = TOP,
    ) -> Response:
        """The past fact-checks that are likest each row, best first."""
        read = predictor.matcher.read
        return await _in_turn(request, sent, lambda: _json(predictor.match(sent.read(read), top)))

    @post("/explain", Explanation, limits.MAX_EXPLAINED_ROWS)
    async def explain(request: Request, sent: Sent) -> Response:
        """What moved each row's score, its nodes' records, and similar past verdicts."""
        parts = partial(sent.read, predictor.read, limits.MAX_EXPLAINED_ROWS)
        return await _in_turn(request, sent, lambda: _json(predictor.explain(parts())))

    return routes


def _page_routes(predictor: Predictor) -> APIRouter:
    """These serve the page alone, and may change with it."""
    routes, facts = APIRouter(prefix="/page", include_in_schema=False), views.about(predictor)

    @routes.get("/about")
    async def about() -> Response:
        return JSONResponse(facts)

    @routes.post("/queue")
    async def queue(request: Request, sent: Sent) -> Response:
        return await _in_turn(request, sent, lambda: _json(views.queue(predictor, sent.read(predictor.read))))

    def explained(sent: Submission, depth: Depth) -> Iterator[Explanation]:
        if len(sent.rows) > limits.SMALL_ROWS:
            raise TooLarge("The list", f"{limits.SMALL_ROWS} rows")
        return predictor.explainer.explain(records_of(sent.rows, [*predictor.dataset.node_types]), depth)

    @routes.post("/reasons")
    async def reasons(request: Request, sent: Sent) -> Response:
        return await _in_turn(request, sent, lambda: _json(map(views.reason, explained(sent, BRIEF))))

    @routes.post("/evidence")
    async def evidence(request: Request, sent: Sent) -> Response:
        return await _in_turn(request, sent, lambda: _json(map(views.evidence, explained(sent, FULL))))

    @routes.post("/workbook")
    async def workbook(request: Request, sent: Sent) -> Response:
        return await _in_turn(
            request, sent, lambda: views.workbook(predictor, sent.read(predictor.read)), XLSX
        )

    return routes


async def _in_turn(
    request: Request, sent: Submission, work: Callable[[], bytes], media_type: str = "application/json"
) -> Response:
    lane = request.app.state.small if sent.is_small else request.app.state.large
    return _response(await lane.run(partial(privately, work), request.is_disconnected), media_type)


def _json(rows: pl.DataFrame | Iterable[Any]) -> bytes:
    """A row at a time, since one long call would keep the other threads waiting."""
    if isinstance(rows, pl.DataFrame):
        return rounded(rows).write_json().encode()
    return f"[{','.join(json.dumps(row, default=vars) for row in rows)}]".encode()


def _response(answer: Answer[bytes], media_type: str = "application/json") -> Response:
    notes = [clipped(for_http(note), 400) for note in answer.notes]
    shown = notes
    while len(json.dumps(shown)) > _NOTES_BYTES:
        notes.pop()
        shown = [*notes, f"And {len(answer.notes) - len(notes):,} more."]
    headers = {schemas.NOTES_HEADER: json.dumps(shown)} if shown else None
    return Response(answer.value, headers=headers, media_type=media_type)


async def _problem(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        error = UserError(" ".join(f"{each['loc'][-1]}: {each['msg']}." for each in error.errors()))
    status = 413 if isinstance(error, TooLarge) else 500 if isinstance(error, RunError) else 422
    return Response(json.dumps({"detail": for_http(str(error))}), status, media_type="application/json")
