"""Serving a site. A request picks one of its entries, and never names a path on this machine."""

import ipaddress
import mimetypes
import shutil
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from io import SEEK_END, BytesIO
from socketserver import ThreadingTCPServer
from threading import Thread
from urllib.parse import unquote

from edward_bench.site.contents import Site
from edward_runtime.errors import EdwardError

LOOPBACK = "127.0.0.1"
_TYPES = mimetypes.MimeTypes()  # Python's own table: a system's may be wrong about JavaScript.
_HEADERS = {
    "Cache-Control": "no-cache",
    "X-Content-Type-Options": "nosniff",
    # The page has its own, but a worker heeds only a header.
    "Content-Security-Policy": "default-src 'self' 'wasm-unsafe-eval'",
    # On localhost, these get the page a finer clock to measure with.
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Embedder-Policy": "require-corp",
}


class _Server(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 64

    def __init__(self, site: Site, host: str, port: int) -> None:
        self.site, self.host = site, host
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), _Handler)

    @property
    def url(self) -> str:
        address, port, *_ = self.socket.getsockname()
        name = "localhost" if ipaddress.ip_address(address).is_unspecified else self.host
        return f"http://[{name}]:{port}/" if ":" in name else f"http://{name}:{port}/"

    def answers_to(self, host: str) -> bool:
        """A stranger's page could have its own name resolve to loopback, and read the bundles."""
        name = host.rpartition(":")[0] if host[-1:].isdigit() and ":" in host else host
        is_private = ipaddress.ip_address(self.socket.getsockname()[0]).is_loopback
        with suppress(ValueError):
            return bool(ipaddress.ip_address(name.strip("[]")))
        return not is_private or name.lower() in ("localhost", self.host.lower())


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 60

    def handle(self) -> None:
        with suppress(ConnectionError):  # A browser drops a download that it no longer needs.
            super().handle()

    def do_GET(self) -> None:
        name = unquote(self.path.partition("?")[0]).removeprefix("/") or "index.html"
        if not self.server.answers_to(self.headers.get("Host", "")):
            return self.send_error(HTTPStatus.FORBIDDEN, "Open it by its address, or as localhost")
        try:
            content = self.server.site[name]
            file = BytesIO(content) if isinstance(content, bytes) else content.open("rb")
        except (KeyError, OSError):
            return self.send_error(HTTPStatus.NOT_FOUND)
        with file:
            kind = _TYPES.guess_type(name)[0] or "application/octet-stream"
            own = {"Content-Type": kind, "Content-Length": str(file.seek(0, SEEK_END))}
            self.send_response(HTTPStatus.OK)
            for header in (_HEADERS | own).items():
                self.send_header(*header)
            self.end_headers()
            if self.command == "GET":
                file.seek(0)
                shutil.copyfileobj(file, self.wfile)
        return None

    do_HEAD = do_GET

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def serving(site: Site, host: str = LOOPBACK, port: int = 0) -> Iterator[str]:
    """Gives the site's address. Port 0 is any that is free."""
    if not host:  # A socket would take that for every address.
        raise EdwardError("`host` is empty.\nIs a shell variable unset?")
    try:
        server = _Server(site, host, port)
    except (OSError, OverflowError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise EdwardError(
            f"cannot listen on {host}, port {port}: {cause}.\nChoose another `port` or `host`."
        ) from error
    with server:
        Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server.url
        finally:
            server.shutdown()
