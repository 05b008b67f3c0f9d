"""Serve the seasons' reports on loopback, since a browser follows no link from Dagster's UI to a file."""

import os
import sys
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote, unquote

PORT_FILE, USUAL_PORT = "reports-port", 3001


def report_address(dagster_home: Path, season: str) -> str:
    file = dagster_home / PORT_FILE
    return f"http://127.0.0.1:{file.read_text() if file.exists() else USUAL_PORT}/{quote(season, safe='')}"


class Reports(ThreadingHTTPServer):
    def __init__(self, results: Path, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.results, self._parent = results, os.getppid()

    def service_actions(self) -> None:
        # It ends with the UI, however that ends.
        if os.getppid() != self._parent:
            sys.exit()


class _Handler(BaseHTTPRequestHandler):
    server: Reports

    def do_GET(self) -> None:
        reports = {file.parent.name: file for file in self.server.results.glob("[!.]*/report.html")}
        # Another site can point a name of its own at this machine.
        is_local = self.headers.get("Host", "").partition(":")[0] in ("127.0.0.1", "localhost")
        if not is_local or not (file := reports.get(unquote(self.path[1:]))):
            return self.send_error(HTTPStatus.NOT_FOUND)
        page = file.read_bytes()
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Length", str(len(page)))
        self.end_headers()
        self.wfile.write(page)

    def log_message(self, format: str, *arguments: object) -> None:
        """The UI's console stays quiet."""


if __name__ == "__main__":
    try:
        Reports(Path(sys.argv[1]), int(sys.argv[2])).serve_forever()
    except OSError as error:
        sys.exit(f"Links to reports will not open, as port {sys.argv[2]} cannot be used: {error.strerror}.")
    except KeyboardInterrupt:
        pass
