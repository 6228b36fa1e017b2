"""Serves the page to this machine alone. Results live in the browser, and nothing is kept here."""

import json
import secrets
import shutil
import socket
import threading
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any

from srgan.errors import SrganError, first_line, missing_extra

with missing_extra("The web page", "app"):
    import uvicorn
    from starlette.applications import Starlette
    from starlette.concurrency import run_in_threadpool
    from starlette.middleware import Middleware
    from starlette.middleware.trustedhost import TrustedHostMiddleware
    from starlette.requests import Request
    from starlette.responses import FileResponse, JSONResponse, PlainTextResponse, Response
    from starlette.routing import Mount, Route
    from starlette.staticfiles import StaticFiles

from srgan.app.studio import Reply, Studio
from srgan.process.files import cache_folder, partial_in, remove_abandoned
from srgan.process.interrupts import deferred_signals

HOST, FIRST_PORT, MAX_UPLOAD_BYTES = "127.0.0.1", 7860, 30 * 2**20
_STATIC = Path(__file__).parent / "static"
_HEADERS = [
    # The browser talks to this server alone.
    ("Content-Security-Policy", "default-src 'self' blob:; frame-ancestors 'none'"),
    ("Cache-Control", "no-store"),
    ("X-Content-Type-Options", "nosniff"),
]


def serve(models: Sequence[str] = (), port: int | None = None) -> None:
    """Until Ctrl-C, SIGTERM or SIGHUP. `models` are to offer beside the bundled ones."""
    parent = cache_folder() / "app"
    remove_abandoned(parent)  # What a server that was killed at work has left.
    scratch = partial_in(parent)
    studio = Studio(scratch, models)
    with _listening(port) as listener, deferred_signals() as signals:
        scratch.mkdir(mode=0o700, parents=True)
        settings = uvicorn.Config(
            _application(studio), log_level="error", headers=_HEADERS, timeout_graceful_shutdown=1
        )
        server = uvicorn.Server(settings)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        try:
            thread.start()
            address = f"http://{HOST}:{listener.getsockname()[1]}"
            print(f"Open {address} in a browser. Ctrl-C stops it.", flush=True)
            while thread.is_alive():
                server.should_exit = bool(signals)
                thread.join(0.1)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _listening(port: int | None) -> socket.socket:
    for candidate in range(FIRST_PORT, FIRST_PORT + 100) if port is None else [port]:
        try:
            return socket.create_server((HOST, candidate))
        except (OSError, OverflowError) as error:
            reason = first_line(error)
    raise SrganError(f"Cannot listen ({reason}). Give another --port.")


def _application(studio: Studio) -> Starlette:
    turn = threading.Lock()

    def action(work: Callable[..., Reply], *keys: str) -> Callable[[Request], Awaitable[Response]]:
        def in_turn(*arguments: Any) -> Reply:
            with turn:
                return work(*arguments)

        async def respond(request: Request) -> Response:
            # Another site's page could send this header only with a permission that we never give.
            if "X-Srgan" not in request.headers:
                return PlainTextResponse("Only the page itself may ask.", 403)
            data = bytearray()
            async for part in request.stream():
                data += part
                if len(data) > MAX_UPLOAD_BYTES:
                    return PlainTextResponse("The file is over this page's limit of 30 MB.", 413)
            values = [request.query_params.get(key, "") for key in keys]
            try:
                return _as_form(await run_in_threadpool(in_turn, bytes(data), *values))
            except SrganError as error:
                return PlainTextResponse(str(error), 422)

        return respond

    async def page(_: Request) -> Response:
        return FileResponse(_STATIC / "page.html")

    async def settings(_: Request) -> Response:
        models = {"models": studio.descriptions, "sharpness": studio.sharpness}
        return JSONResponse(models | {"maxBytes": MAX_UPLOAD_BYTES})

    return Starlette(
        routes=[
            Route("/", page),
            Route("/settings", settings),
            Route(
                "/enhance", action(studio.enhance, "name", "model", "sharpness"), methods=["POST"]
            ),
            Route("/watch", action(studio.watch, "session", "model"), methods=["POST"]),
            Mount("/static", StaticFiles(directory=_STATIC)),
        ],
        # Checking the host keeps out a web site that points its own name at this address.
        middleware=[Middleware(TrustedHostMiddleware, [HOST, "localhost"])],
    )


def _as_form(reply: Reply) -> Response:
    """Browsers unpack this themselves, and it carries files without re-encoding them."""
    boundary, parts = secrets.token_hex(), []
    files = reply.files | {"values": ("application/json", json.dumps(reply.values).encode())}
    for name, (kind, data) in files.items():
        disposition = f'Content-Disposition: form-data; name="{name}"; filename="{name}"'
        parts += [
            f"--{boundary}\r\n{disposition}\r\nContent-Type: {kind}\r\n\r\n".encode(),
            data,
            b"\r\n",
        ]
    body = b"".join([*parts, f"--{boundary}--\r\n".encode()])
    return Response(body, media_type=f"multipart/form-data; boundary={boundary}")
