#!/usr/bin/env python3
"""How fast `faultline serve` accepts reports, and lists them. Usage: collector.py BUILD_DIR"""

import contextlib
import gzip
import http.client
import json
import os
import random
import re
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

FAULTLINE = Path(sys.argv[1]).resolve() / "bin" / "faultline"
PAGES = Path(__file__).resolve().parents[1] / "collector" / "pages"
ROUNDS, ROUND_REPORTS, LISTED_REPORTS = 3, 1000, 100_000
HEADERS = {"Content-Type": "multipart/form-data; boundary=boundary", "Content-Encoding": "gzip"}


class Sample:
    """A real crash, which can be given any id."""

    def __init__(self, store: Path) -> None:
        subprocess.run([FAULTLINE, "run", "--", "sh", "-c", "kill -SEGV $$"], capture_output=True,
                       env={**os.environ, "FAULTLINE_DIR": str(store), "FAULTLINE_URL": ""})
        [self.path] = store.rglob("*.dmp")
        self.dump = self.path.read_bytes()

    def upload_body(self) -> bytes:
        """As Crashpad would send it."""
        dump = self.dump.replace(self.path.stem.encode(), uuid.uuid4().hex.encode())
        parts = [(b'"prod"', b"shell"), (b'"ver"', b"1.0"),
                 (b'"upload_file_minidump"; filename="crash.dmp"', dump)]
        part = b"--boundary\r\nContent-Disposition: form-data; name=%s\r\n\r\n%s\r\n"
        return gzip.compress(b"".join(part % pair for pair in parts) + b"--boundary--\r\n", 1)


class Server:
    def __init__(self, store: Path) -> None:
        self.process = subprocess.Popen([FAULTLINE, "serve", "--port", "0", "--dir", store],
                                        stdout=subprocess.PIPE, text=True)
        assert self.process.stdout
        found = re.search(r":(\d+)/\?token=(\S+)", self.process.stdout.readline())
        assert found
        self.port, self.token = int(found[1]), found[2]

    def upload(self, bodies: list[bytes]) -> list[str]:
        """Returns the ids that were accepted before the server, perhaps, went away."""
        accepted = []
        client = http.client.HTTPConnection("127.0.0.1", self.port)
        with contextlib.closing(client), contextlib.suppress(OSError, http.client.HTTPException):
            for body in bodies:
                client.request("POST", "/", body, HEADERS)
                reply = client.getresponse().read().decode()
                assert reply.startswith("CrashID="), reply
                accepted.append(reply.strip().removeprefix("CrashID="))
        return accepted

    def get(self, *paths: str) -> bytes:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as client:
            for path in paths:
                client.request("GET", path, headers={"Authorization": f"Bearer {self.token}"})
                response = client.getresponse()
                body = response.read()
                assert response.status == 200, body
        return body

    def settle(self) -> int:
        """Waits until all reports are symbolized, and returns their number."""
        while (totals := json.loads(self.get("/api/groups"))["totals"])["waiting"]:
            time.sleep(0.05)
        return int(totals["reports"])


@contextlib.contextmanager
def serving(store: Path) -> Iterator[Server]:
    server = Server(store)
    try:
        yield server
    finally:
        server.process.kill()
        server.process.wait()


def save_durably(folder: Path, contents: list[bytes]) -> list[str]:
    """The floor: the least that any server must do before it answers."""
    names = [uuid.uuid4().hex for _ in contents]
    directory = os.open(folder, os.O_RDONLY)
    for name, content in zip(names, contents):
        with open(folder / f"{name}.part", "wb", buffering=0) as file:
            file.write(content)
            os.fdatasync(file)
        os.rename(folder / f"{name}.part", folder / name)
        os.fsync(directory)
    os.close(directory)
    return names


def rate(send: Callable[[list[bytes]], list[str]], items: list[bytes], clients: int) -> float:
    start = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        done = sum(map(len, pool.map(send, [items[first::clients] for first in range(clients)])))
    assert done == len(items)
    return done / (time.perf_counter() - start)


def measure_uploads(work: Path, sample: Sample, clients: int) -> None:
    accepted, symbolized, floor = [], [], []
    scratch = Path(tempfile.mkdtemp(dir=work))
    with serving(work / "uploads") as server:
        for _ in range(ROUNDS):
            bodies = [sample.upload_body() for _ in range(ROUND_REPORTS)]
            floor.append(rate(lambda some: save_durably(scratch, some),
                              [sample.dump] * ROUND_REPORTS, clients))
            start = time.perf_counter()
            accepted.append(rate(server.upload, bodies, clients))
            server.settle()
            symbolized.append(ROUND_REPORTS / (time.perf_counter() - start))
    print(f"{clients:2} clients: {statistics.median(accepted):5.0f} reports/s accepted, "
          f"{statistics.median(symbolized):5.0f} also symbolized; "
          f"floor (write, sync, rename, sync) {statistics.median(floor):5.0f}; target 500")


def measure_kill(work: Path, sample: Sample) -> None:
    shares = [[sample.upload_body() for _ in range(ROUND_REPORTS)] for _ in range(8)]
    with ThreadPoolExecutor(len(shares)) as pool, serving(work / "killed") as server:
        results = pool.map(server.upload, shares)
        time.sleep(1)
    accepted = {report for result in results for report in result}
    with serving(work / "killed") as server:
        lost = [report for report in accepted
                if report.encode() not in server.get(f"/api/reports/{report}/report.dmp")]
    print(f"SIGKILL under load: {len(accepted)} accepted, {len(lost)} lost")


def stock(store: Path, sample: Sample, groups: int) -> None:
    """Real files, with made-up rows in the index: 90 days, 20 versions, a few large groups."""
    with serving(store):
        folder, generator, now = store / "@received", random.Random(1), int(time.time())
    rows = []
    for serial in range(LISTED_REPORTS):
        name = f"{generator.getrandbits(128):032x}"
        if serial % 10_000 == 0:  # file systems limit a file's links
            original = folder / f"{name}.dmp"
            original.write_bytes(sample.dump)
        else:
            os.link(original, folder / f"{name}.dmp")
        group = serial if groups == LISTED_REPORTS else int(groups ** generator.random())
        rows.append((name, f"@received/{name}.dmp", now - generator.randrange(90 * 86400),
                     f"product-{group % 3}", f"1.{generator.randrange(20)}", f"{group:016x}",
                     f"null-dereference in function_{group}"))
    with contextlib.closing(sqlite3.connect(folder / "index.sqlite")) as index, index:
        index.executemany(
            "INSERT INTO reports (id, path, time, product, version, signature, title, size, "
            "analyzed) VALUES (?, ?, ?, ?, ?, ?, ?, 0, 1)", rows)


def milliseconds(server: Server, *paths: str) -> float:
    times = []
    for _ in range(15):
        start = time.perf_counter()
        server.get(*paths)
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times)


def measure_list(work: Path, sample: Sample, groups: int) -> None:
    store = work / f"list-{groups}"
    stock(store, sample, groups)
    page = ["/", "/style.css", *(f"/{script.name}" for script in PAGES.glob("*.js"))]
    with serving(store) as server, serving(work / "empty") as empty:
        assert server.settle() == LISTED_REPORTS
        for query in ["", "?product=product-1&version=1.3&sort=last_seen", "?days=365"]:
            paths = [*page, f"/api/groups{query}"]
            print(f"list page{query}, {LISTED_REPORTS} reports in {groups} groups: "
                  f"{milliseconds(server, *paths):.1f} ms; "
                  f"floor (empty store) {milliseconds(empty, *paths):.1f}; target 100")


def main() -> None:
    # Not in /tmp, which may be in memory, where a sync costs nothing.
    with tempfile.TemporaryDirectory(dir=sys.argv[1]) as name:
        work = Path(name).resolve()
        sample = Sample(work / "sample")
        print(f"Each report has {len(sample.dump)} bytes, and is sent as a gzipped form.")
        for clients in (1, 16):
            measure_uploads(work, sample, clients)
        measure_kill(work, sample)
        for groups in (1000, LISTED_REPORTS):
            measure_list(work, sample, groups)


if __name__ == "__main__":
    main()
