"""Engines of other versions than the real one, as stand-ins on a socket."""

import json
import re
import socketserver
import threading
from http.server import BaseHTTPRequestHandler

import pytest

ID = "c0ffee" + "0" * 58


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        lowest, highest = self.server.versions
        match = re.fullmatch(r"/v1\.(\d+)(/.*)", self.path)
        if self.path == "/_ping":
            self.answer(200, "OK")
        elif not match or not lowest <= int(match[1]) <= highest:
            self.answer(400, {"message": "client version is not supported\x1b[2J"})
        elif match[2].startswith("/containers/json"):
            self.answer(200, [{"Id": ID, "Names": ["/other/link", "/web"]}])
        else:
            state = {"Status": "running", "Pid": 4242}
            self.answer(
                200, {"Id": ID, "Name": "/web", "State": state, "Config": {"Image": "shop:1"}}
            )

    def answer(self, status, document):
        self.send_response(status)
        self.send_header("api-VERSION", f"1.{self.server.claimed}")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        body = json.dumps(document).encode()
        for chunk in (*(body[i : i + 7] for i in range(0, len(body), 7)), b""):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))

    def log_message(self, *_):
        pass


@pytest.fixture
def client_of(scratch, own_daemon):
    server = socketserver.ThreadingUnixStreamServer(str(scratch() / "engine"), Handler)
    threading.Thread(target=server.serve_forever, args=(0.05,)).start()

    def configure(versions, claimed):
        server.versions, server.claimed = versions, claimed
        return own_daemon(engine_url=f"unix://{server.server_address}")[1]

    yield configure
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("versions", [(44, 52), (12, 41)], ids=["new", "old"])
def test_the_api_version_is_negotiated(client_of, versions):
    row = client_of(versions, claimed=versions[1]).succeed("ps").stdout.splitlines()[1]
    assert row.split() == ["web", ID[:12], "shop:1", "running", "4242"]


def test_a_refusal_shows_the_engines_own_words_as_text(client_of):
    cause, _ = client_of((44, 52), claimed=60).fail("ps")
    assert cause.endswith("it answered 400: client version is not supported [2J")
