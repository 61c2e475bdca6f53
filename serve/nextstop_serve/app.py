"""The HTTP application of one replica."""

import importlib.metadata
from pathlib import Path

import prometheus_client
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from nextstop.errors import NextstopError
from nextstop_serve.guard import Guard, answer
from nextstop_serve.refusal import Refusal
from nextstop_serve.replica import Replica
from nextstop_serve.routes import RECOMMENDATIONS, add_routes, recommendations
from nextstop_serve.schemas import MAX_BODY_BYTES, Problem

_PAGE = Path(__file__).with_name("page")


def create_app(replica: Replica, key_digest: str | None) -> ASGIApp:
    app = _fastapi(replica, key_digest)

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        # The busiest route goes round FastAPI, whose layers cost about as much as choosing the candidates.
        is_busiest = scope.get("path") == RECOMMENDATIONS and scope.get("method") == "GET"
        await (await recommendations(replica, scope) if is_busiest else app)(scope, receive, send)

    return Guard(route, key_digest)


def _fastapi(replica: Replica, key_digest: str | None) -> FastAPI:
    app = FastAPIOffline(
        title="Nextstop",
        version=importlib.metadata.version("nextstop"),
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # a trace would hold the URL, ids and all
        responses={"4XX": {"model": Problem}},
        exception_handlers={NextstopError: _refused, RequestValidationError: _invalid},
    )
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_BODY_BYTES)  # for a body of unstated length
    add_routes(app, replica)
    app.mount("/page", StaticFiles(directory=_PAGE))

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(_PAGE / "index.html")

    @app.get("/healthz")
    async def health() -> dict[str, str]:
        """200 once this replica has reached the graph actor, and 503 if it cannot."""
        await replica.current()
        return {"status": "ok"}

    @app.get("/metrics", response_class=Response)
    async def metrics() -> Response:
        """The numbers of /v1/status, for Prometheus."""
        status, registry = await replica.graph.status(), prometheus_client.CollectorRegistry()
        gauges = {
            "live_checkins": ("Check-ins in the live state.", status["live_checkins"]),
            "users": ("Users in the graph.", status["users"]),
            "places": ("Places in the graph.", status["places"]),
            "learner_lag": ("Events that the learner has yet to get through.", status["learner_lag"]),
            "live_acc_at_1": ("Share of recent check-ins that were ranked first.", status["live_accuracy"]["acc@1"]),
        }
        for name, (meaning, value) in gauges.items():
            if value is not None:
                prometheus_client.Gauge(name, meaning, namespace="nextstop", registry=registry).set(value)
        return Response(prometheus_client.generate_latest(registry), media_type=prometheus_client.CONTENT_TYPE_LATEST)

    if key_digest:  # the guard checks the key; this only gives /docs a box to type it in
        scheme = {"securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}}
        app.openapi()["components"] |= scheme
        app.openapi()["security"] = [{"key": []}]
    return app


async def _refused(request: Request, error: NextstopError) -> Response:
    return answer(error)


async def _invalid(request: Request, invalid: RequestValidationError) -> Response:
    """The first fault, without the input that FastAPI would echo."""
    error = invalid.errors()[0]
    match error["loc"]:
        case ("body", "checkins", int(row), *within):
            return answer(Refusal(422, f"{within[0] if within else 'the row'}: {error['msg']}.", row))
        case ("body", str(name), *_) | (("query" | "path"), name, *_):
            return answer(Refusal(422, f"{name}: {error['msg']}."))
    return answer(Refusal(422, f"The body must be a JSON object, sent as application/json. {error['msg']}."))
