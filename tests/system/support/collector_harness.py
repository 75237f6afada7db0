"""A running `faultline serve`, and the things that clients send to it."""

import contextlib
import http.client
import io
import itertools
import json
import re
import socket
import struct
import subprocess
import time
import zipfile
from collections import namedtuple

from harness import FAULTLINE, wait_until

MIB = 1 << 20
HOUR, DAY = 3600, 86400
SERIALS = itertools.count(1 << 32)
BOUNDARY = "---MultipartBoundary-0123456789abcdefghijklmnopqrstuv---"
FORM = {"Content-Type": f"multipart/form-data; boundary={BOUNDARY}"}
Reply = namedtuple("Reply", "status headers body")


def foreign_dump(serial=0, module="/opt/app/bin/app", pc=0x401234, time=0, padding=b"",
                 annotations=None):
    """The least that Breakpad would write for a SIGSEGV on x86-64. It holds no id."""
    body = bytearray(32)

    def add(data):
        body.extend(data)
        return len(data), len(body) - len(data)

    def add_string(text):
        encoded = text.encode("utf-16-le")
        return add(struct.pack("<I", len(encoded)) + encoded + b"\0\0")[1]

    registers = bytearray(1232)
    struct.pack_into("<I", registers, 48, 0x100003)
    struct.pack_into("<Q", registers, 152, 0x7ffc0000)
    struct.pack_into("<Q", registers, 248, pc)
    context, stack = add(registers), add(struct.pack("<8xQ", serial) + padding)
    streams = {
        3: struct.pack("<II20xQIIII", 1, 7, 0x7ffc0000, *stack, *context),
        4: struct.pack("<IQI8xI84x", 1, 0x400000, 0x10000, add_string(module)),
        6: struct.pack("<I4xII8xQ128xII", 7, 11, 1, 0, *context),
        7: struct.pack("<H4xB13xII28x", 9, 1, 0x8201, add_string("Linux")),
    }
    if annotations:  # as Crashpad stores them
        texts = [text.encode() for pair in annotations.items() for text in pair]
        offsets = [add(struct.pack("<I", len(text)) + text + b"\0")[1] for text in texts]
        dictionary = add(struct.pack(f"<I{len(texts)}I", len(annotations), *offsets))
        streams[0x43500001] = struct.pack("<I32xII8x", 1, *dictionary)
    entries = [struct.pack("<III", kind, *add(data)) for kind, data in streams.items()]
    directory = add(b"".join(entries))[1]
    struct.pack_into("<4sIII4xI", body, 0, b"MDMP", 0xa793, len(entries), directory, time)
    return bytes(body)


def form(dump, fields=None, files=None):
    """Laid out as Crashpad does it: fields, and then files."""
    parts = [(f'name="{name}"', value.encode()) for name, value in (fields or {}).items()]
    for name, content in {**(files or {}), "upload_file_minidump": dump}.items():
        if content is not None:
            parts.append((f'name="{name}"; filename="{name}"\r\n'
                          "Content-Type: application/octet-stream", content))
    return b"".join(f"--{BOUNDARY}\r\nContent-Disposition: form-data; {head}\r\n\r\n".encode()
                    + content + b"\r\n" for head, content in parts) + f"--{BOUNDARY}--\r\n".encode()


def zipped(entries):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return output.getvalue()


class Collector:
    def __init__(self, sandbox, *arguments, env=None, store=None, wrapper=(), **options):
        self.store = store or sandbox.directory / "collected"
        self.log = sandbox.directory / "collector.log"
        command = [*wrapper, FAULTLINE, "serve", "--port", "0", "--dir", self.store, *arguments]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(command, env=sandbox.environment_with(env), text=True,
                                            stdout=subprocess.PIPE, stderr=log, **options)
        found = re.search(r"((http://127\.0\.0\.1:(\d+)/)\?token=(\S+))",
                          self.process.stdout.readline())
        assert found, self.log.read_text()
        self.page, self.url, self.port, self.token = found[1], found[2], int(found[3]), found[4]

    def stop(self):
        if self.process.poll() is None:
            self.process.terminate()
            assert self.process.wait(30) == 0, self.log.read_text()

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), 30)

    def request(self, method, path, body=None, headers=None):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, 30)) as client:
            client.request(method, path, body, headers or {})
            response = client.getresponse()
            return Reply(response.status, response.headers, response.read())

    def post(self, body, headers=None, path="/"):
        return self.request("POST", path, body, headers)

    def upload(self, body, headers=None, path="/"):
        """Returns the id of a report that must be accepted."""
        reply = self.post(body, headers, path)
        found = re.fullmatch(rb"CrashID=([0-9a-f]{32})\n", reply.body)
        assert reply.status == 200 and found, reply.body
        return found[1].decode()

    def get(self, path):
        return self.request("GET", path, headers={"Authorization": f"Bearer {self.token}"})

    def api(self, path):
        reply = self.get(f"/api/{path}")
        assert reply.status == 200, reply.body
        return json.loads(reply.body)

    def change(self, signature, headers=None, **changes):
        return self.request("PATCH", f"/api/groups/{signature}", json.dumps(changes),
                            {"Authorization": f"Bearer {self.token}", **(headers or {})})

    def triage(self, signature, **changes):
        """Returns the group after a change that must be accepted."""
        reply = self.change(signature, **changes)
        assert reply.status == 200, reply.body
        return json.loads(reply.body)

    def crash(self, bug=0, version="1.0", age=0, product="app", padding=0, **fields):
        """Uploads a new report of bug number `bug`, `age` seconds old, and returns its id."""
        dump = foreign_dump(next(SERIALS), pc=0x401000 + bug, time=int(time.time()) - age,
                            padding=bytes(padding))
        return self.upload(form(dump, {"prod": product, "ver": version, **fields}), FORM)

    def group_of(self, report):
        self.groups()
        return self.api(f"groups/{self.api(f'reports/{report}')['signature']}")

    def groups(self, query=""):
        """The list of groups, once no report waits to be symbolized."""
        wait_until(lambda: self.api("groups")["totals"]["waiting"] == 0)
        return self.api(f"groups?{query}")

    def dumps(self):
        return sorted(self.store.rglob("*.dmp"))

    def leftovers(self):
        """Of uploads. What a killed analyzer leaves, a later scan of the store removes."""
        return list(self.store.glob("@received/incoming/*"))
