"""Loopback servers that hold an upload to the documented rules of the real ones."""

import email.parser
import email.policy
import gzip
import io
import json
import re
import socket
import ssl
import struct
import subprocess
import threading
import zipfile
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SENTRY_KEY = "5ec2e7d5a0b14c0ffee0ddba11f00d42"


@dataclass
class Request:
    method: str
    path: str
    headers: object
    raw: bytes
    port: int  # the client's, which tells connections apart

    @property
    def body(self):
        gzipped = self.headers["Content-Encoding"] == "gzip"
        return gzip.decompress(self.raw) if gzipped else self.raw

    def parts(self):
        head = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
        form = email.parser.BytesParser(policy=email.policy.HTTP).parsebytes(head + self.body)
        assert form.is_multipart() and not form.defects
        return list(form.iter_parts())

    def form(self):
        parts = self.parts()
        form = {part["Content-Disposition"].params["name"]: part.get_payload(decode=True)
                for part in parts}
        assert len(form) == len(parts), "a name is used twice"
        return form

    def envelope(self):
        stream = io.BytesIO(self.body)
        header, items = json.loads(stream.readline()), []
        while line := stream.readline():
            item = json.loads(line)
            items.append((item, stream.read(item["length"])))
            assert stream.read(1) == b"\n"
        return header, items

    def zip(self):
        bundle = zipfile.ZipFile(io.BytesIO(self.body))
        assert bundle.testzip() is None
        return {name: bundle.read(name) for name in bundle.namelist()}


def antenna(request):
    assert request.method == "POST"
    form = request.form()
    assert not {"uuid", "raw_crash", "processed_crash", "dump_names"} & set(form)
    assert all(part.get_content_type() != "application/json" for part in request.parts())
    files = [re.sub(r"\W", "", part["Content-Disposition"].params["name"], flags=re.ASCII)[:30]
             for part in request.parts() if part.get_filename()]
    assert len(set(files)) == len(files), "one file overwrites another"
    assert form["ProductName"] and form["Version"]
    assert form["upload_file_minidump"].startswith(b"MDMP")
    return 200, f"CrashID=bp-{form['guid'].decode()}\n"


def sentry(request):
    assert request.method == "POST" and request.path.endswith("/api/42/envelope/")
    assert request.headers["Content-Type"] == "application/x-sentry-envelope"
    assert re.fullmatch(f"Sentry sentry_version=7, .*sentry_key={SENTRY_KEY}",
                        request.headers["X-Sentry-Auth"])
    assert "Authorization" not in request.headers
    header, items = request.envelope()
    assert re.fullmatch("[0-9a-f]{32}", header["event_id"])
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", header["sent_at"])
    [payload] = [payload for item, payload in items if item["type"] == "event"]
    event = json.loads(payload)
    assert len(payload) < 1e6 and event["event_id"] == header["event_id"]
    assert all(re.fullmatch(r"[\w.:-]{1,32}", key) and re.fullmatch(".{1,200}", value)
               for key, value in event["tags"].items())
    assert not {"user", "release", "dist", "filename", "function"} & set(event["tags"])
    assert re.fullmatch(r"[^/\\\0-\x1f\x7f]{1,200}", event.get("release", "none"))
    assert all(item["filename"] for item, _ in items if item["type"] == "attachment")
    return 200, json.dumps({"id": header["event_id"]})


def zip_endpoint(request):
    assert request.headers["Content-Type"] == "application/zip"
    assert request.zip()["report.dmp"].startswith(b"MDMP")
    return 201, ""


RULES = {"breakpad": antenna, "sentry": sentry, "zip": zip_endpoint, "s3": zip_endpoint}
RESET, STALL = "reset", "stall"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        length = int(self.headers["Content-Length"])
        if length > self.server.hang_up_over:
            self.close_connection = True
            return self.answer(self.server.hang_up_status)
        raw = self.rfile.read(length)
        if len(raw) < length:
            return self.reset()
        request = Request(self.command, self.path, self.headers, raw, self.client_address[1])
        self.server.requests.append(request)
        reply = self.server.respond(request)
        if reply == STALL:
            self.rfile.read(1)
        return self.reset() if reply in (RESET, STALL) else self.answer(*reply)

    do_PUT = do_POST

    def answer(self, status, body="", headers=None):
        body = body.encode("utf-8", "surrogateescape")
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def reset(self):
        self.close_connection = True
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.connection.close()

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    """`respond` takes a Request and gives (status, body[, headers]), RESET or STALL."""

    request_queue_size = 64

    def __init__(self, respond=antenna, tls=None, port=0):
        super().__init__(("127.0.0.1", port), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.respond, self.requests = respond, []
        self.hang_up_over, self.hang_up_status = float("inf"), 413
        self.origin = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/submit"
        self.dsn = f"{self.origin}/42".replace("://", f"://{SENTRY_KEY}@")
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def script(self, *replies):
        """Gives these replies first."""
        waiting, then = list(replies), self.respond
        self.respond = lambda request: waiting.pop(0) if waiting else then(request)

    def speak(self, protocol):
        """Returns the arguments with which `faultline upload` reaches it."""
        self.respond = RULES[protocol]
        urls = {"sentry": self.dsn, "s3": self.url.replace("://", "://access:secret@")}
        return "--url", urls.get(protocol, self.url), "--protocol", protocol

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


def start_tls_server(folder):
    """Leaves its self-signed certificate in the folder, as ca.pem."""
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=test", "-addext",
                    "subjectAltName=IP:127.0.0.1", "-keyout", "key.pem", "-out", "ca.pem"],
                   cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "ca.pem", folder / "key.pem")
    return Server(tls=context)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
