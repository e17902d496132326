"""The review's web application: the page, any row's text, and decisions. It serves no file."""

import logging
import secrets
import socket
from collections.abc import Callable
from typing import Any
from urllib.parse import quote, unquote

import orjson
from flask import Flask, Response, abort, g, redirect, request
from flask.typing import ResponseReturnValue
from pydantic import BaseModel, ValidationError
from waitress import create_server
from werkzeug.exceptions import HTTPException

from prefmap import progress
from prefmap.errors import InputError, PrefmapError, first_line
from prefmap.records import digest
from prefmap.report import blind, review
from prefmap.report.page import page
from prefmap.reviewing.team import Team
from prefmap.store.folder import RunFolder

HOST = "127.0.0.1"
LONGEST_REQUEST = 100_000
SECONDS_REMEMBERED = 90 * 24 * 3600


def serve(run: RunFolder, port: int, who: str, is_blind: bool = False) -> None:
    token = secrets.token_urlsafe(24)
    with _listen(port) as listener:
        progress.note(f"Loading {run.path}.")
        app = (blind_app if is_blind else review_app)(run, token, who)
        server = create_server(app, sockets=[listener], threads=8)
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # It warns of every wait.
        print(f"http://{HOST}:{listener.getsockname()[1]}/?token={token}", flush=True)
        progress.note("Open that address. Each decision is saved as you make it. Ctrl-C stops.")
        server.run()  # Returns on Ctrl-C.
        server.close()
        app.extensions["team"].presence.leave()


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        raise InputError(
            f"Can't serve on port {port}: {error.strerror}. Give --port another, or leave it out."
        ) from None


def review_app(run: RunFolder, token: str, who: str) -> Flask:
    team = Team(run, who, review.SECONDS_HELD)
    asked, html, app = review.Review(team), page(run).encode(), _private_app(token, team, who)

    def rename(given: review.Name, _: str) -> Any:
        g.who = team.known(given.name.strip())
        return asked.sync(given, g.who)

    calls: dict[str, tuple[type[BaseModel], Callable[[Any, str], Any]]] = {
        "rows": (review.Rows, asked.rows),
        "search": (review.Search, asked.search),
        "sync": (review.Visit, asked.sync),
        "next": (review.Next, asked.next),
        "decide": (review.Choice, asked.decide),
        "undo": (review.Withdrawal, asked.undo),
        "leave": (review.Visit, asked.leave),
        "rename": (review.Name, rename),
    }

    @app.get("/")
    def report() -> Response:
        return Response(html, mimetype="text/html")

    @app.post("/<call>")
    def answer(call: str) -> Response:
        if call not in calls:
            abort(404)
        shape, work = calls[call]
        reply = work(shape.model_validate_json(request.get_data()), g.who)
        return Response(orjson.dumps(reply), mimetype="application/json")

    return app


def blind_app(run: RunFolder, token: str, who: str) -> Flask:
    """It has none of the other's calls, so no label or score can be had from it."""
    team = Team(run, who, blind.SECONDS_HELD)
    asked, app = blind.BlindReview(team), _private_app(token, team, who)

    @app.get("/")
    def question() -> Response:
        return Response(asked.page(g.who), mimetype="text/html")

    @app.post("/")
    def answer() -> ResponseReturnValue:
        try:
            asked.take(request.form, g.who)
        except (InputError, OSError) as error:
            return Response(asked.page(g.who, f"Not saved. {first_line(error)}"), 400)
        return redirect(request.full_path, 303)

    return app


def _private_app(token: str, team: Team, who: str) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.extensions["team"] = team
    # A cookie holds for every port, so a browser keeps its name when the server starts again.
    cookie = f"prefmap_{digest(str(team.run.path.absolute()), who)[:12]}"
    # Any port is let through, so that an SSH tunnel works.
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=LONGEST_REQUEST)

    @app.before_request
    def admit() -> None:
        own_origin = f"http://{request.host}"  # Reading the host checks it.
        if request.headers.get("Origin", own_origin) != own_origin:
            abort(403, "Requests from other sites are refused.")
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if not secrets.compare_digest(request.args.get("token", bearer).encode(), token.encode()):
            abort(403, "Open the address that prefmap review printed, with its token.")
        g.was = unquote(request.cookies.get(cookie, ""))
        g.who = team.known(g.was) if g.was else team.new_name()

    @app.after_request
    def keep_private(response: Response) -> Response:
        response.headers["Cache-Control"] = "no-store"
        response.headers["X-Frame-Options"] = "DENY"
        response.headers["X-Content-Type-Options"] = "nosniff"
        if "who" in g and g.who != g.was:
            response.set_cookie(
                cookie, quote(g.who), SECONDS_REMEMBERED, httponly=True, samesite="Lax"
            )
        return response

    for failure in (HTTPException, ValidationError, PrefmapError, OSError):
        app.register_error_handler(failure, _explain)
    return app


def _explain(error: Exception) -> Response:
    """Plain text, which the page shows as it is."""
    if isinstance(error, HTTPException):
        return Response(error.description, error.code, mimetype="text/plain")
    status = 400 if isinstance(error, ValidationError | InputError) else 500
    return Response(first_line(error), status, mimetype="text/plain")
