"""The HTTP API: batches of texts in, JSON out."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from modeling_tcl.reviews import Review
from modeling_tcl.spans import MAX_TEXT_CHARS

from .. import __version__
from ..prediction.analyzer import Analyzer

MAX_TEXTS, MAX_BODY_MB, MAX_ASPECTS = 1000, 2, 1000


class Batch(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    texts: list[str] = Field(
        max_length=MAX_TEXTS, description=f"One of over {MAX_TEXT_CHARS:,} characters gets the status too_long."
    )
    aspects: list[str] | list[list[str]] | None = Field(
        None, max_length=MAX_ASPECTS, description="For all texts, or a list for each. Without them, they are found."
    )
    heading: str | list[str | None] | None = Field(None, description='Such as "Cons": for all texts, or one for each.')


@dataclass
class Judged:
    reviews: list[Review]


@dataclass
class Problem:
    error: str


def _answer(body: Any, status: int = 200) -> Response:
    """In ASCII, since a text may hold half of a surrogate pair."""
    return Response(json.dumps(asdict(body)), status, media_type="application/json")


def build_api(analyzer: Analyzer) -> FastAPI:
    limits = f"A request may hold {MAX_TEXTS:,} texts and {MAX_BODY_MB} MB."
    api = FastAPI(title="tcl-absa", version=__version__, description=limits, docs_url=None, redoc_url=None)

    @api.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @api.post(
        "/v1/analyze",
        response_model=Judged,
        responses={status: {"model": Problem} for status in (400, 413, 422)},
        openapi_extra={"requestBody": {"content": {"application/json": {"schema": Batch.model_json_schema()}}}},
    )
    async def analyze(request: Request) -> Response:
        """Each text's mentions, in the order of the texts."""
        body = bytearray()
        async for part in request.stream():
            body += part
            if len(body) > MAX_BODY_MB * 10**6:
                return _answer(Problem(f"The request is too large. {limits}"), 413)
        try:
            document = json.loads(body)
        except (ValueError, RecursionError) as error:
            return _answer(Problem(f"The body is not JSON: {error}."), 400)
        try:
            batch = Batch.model_validate(document)
            reviews = await run_in_threadpool(
                lambda: analyzer(batch.texts, batch.aspects or None, heading=batch.heading)
            )
        except ValidationError as error:
            first = error.errors()[0]
            place = " ".join(str(part) for part in first["loc"] if "[" not in str(part)) or "The body"
            return _answer(Problem(f"{place}: {first['msg']}."), 413 if first["type"] == "too_long" else 422)
        except (ValueError, TypeError) as error:
            return _answer(Problem(str(error)), 422)
        return _answer(Judged(reviews))

    return api
