#!/usr/bin/env python3
"""How fast `faultline serve` accepts reports, groups them, and answers its pages."""

import argparse
import contextlib
import gzip
import http.client
import json
import os
import re
import socket
import statistics
import subprocess
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PARTS = ["uploads", "latency", "pages"]
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("build", type=Path)
parser.add_argument("--only", action="append", choices=PARTS)
parser.add_argument("--folder", type=Path, help="on the disk to measure (default: the build's)")
parser.add_argument("--store", type=Path, help="keep the million reports here, for the next run")
ARGUMENTS = parser.parse_args()
BUILD = ARGUMENTS.build.resolve()
FAULTLINE = BUILD / "bin" / "faultline"
ENVIRONMENT = {**os.environ, "FAULTLINE_SYMBOL_KEY": "bench"}
ROUNDS, ROUND_REPORTS, LISTED_REPORTS, REPEATS = 3, 1000, 1_000_000, 15
UPLOAD_HEAD = (b"POST / HTTP/1.1\r\nHost: 127.0.0.1:%d\r\nContent-Encoding: gzip\r\n"
               b"Content-Type: multipart/form-data; boundary=boundary\r\n"
               b"Content-Length: %d\r\n\r\n")


class Sample:
    """A real crash, which can be given any id."""

    def __init__(self, store: Path, *command: str) -> None:
        subprocess.run([FAULTLINE, "run", "--", *command], capture_output=True,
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
                                        env=ENVIRONMENT, stdout=subprocess.PIPE, text=True)
        assert self.process.stdout
        found = re.search(r":(\d+)/\?token=(\S+)", self.process.stdout.readline())
        assert found
        self.port, self.token = int(found[1]), found[2]

    def upload(self, bodies: list[bytes]) -> list[str]:
        """Returns the ids that were accepted before the server, perhaps, went away.

        http.client would take a third of the cores that it shares with the server.
        """
        accepted: list[str] = []
        with contextlib.suppress(OSError), \
                socket.create_connection(("127.0.0.1", self.port)) as client:
            for body in bodies:
                client.sendall(UPLOAD_HEAD % (self.port, len(body)) + body)
                reply = b""
                while not (found := re.search(rb"\r\n\r\nCrashID=(\S+)\n", reply)):
                    if not (piece := client.recv(4096)):
                        return accepted
                    reply += piece
                    assert b"HTTP/1.1 200".startswith(reply[:12]), reply
                accepted.append(found[1].decode())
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
            time.sleep(0.01)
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
    count = min(200 * clients, 2 * ROUND_REPORTS)
    scratch = Path(tempfile.mkdtemp(dir=work))
    with serving(work / f"uploads-{clients}") as server:
        for _ in range(ROUNDS):
            bodies = [sample.upload_body() for _ in range(count)]
            floor.append(rate(lambda some: save_durably(scratch, some),
                              [sample.dump] * len(bodies), clients))
            start = time.perf_counter()
            accepted.append(rate(server.upload, bodies, clients))
            server.settle()
            symbolized.append(count / (time.perf_counter() - start))
        times = Path(f"/proc/{server.process.pid}/stat").read_text().split()[13:17]
    cpu = sum(map(int, times)) / os.sysconf("SC_CLK_TCK") / (ROUNDS * count)
    print(f"{clients:2} clients: {statistics.median(accepted):5.0f} reports/s accepted, "
          f"{statistics.median(symbolized):5.0f} also grouped (target 2000); "
          f"floor (write, sync, rename, sync) {statistics.median(floor):5.0f}; "
          f"{1000 * cpu:.2f} ms of CPU each")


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


def measure_latency(work: Path) -> None:
    """From the start of a lone upload until its group has a name, in a library of 368 MB."""
    library = sorted(Path("/usr/lib/jvm").glob("java-*-openjdk-*/lib/server/libjvm.so"))[-1]
    sample = Sample(work / "jvm-sample", "/usr/bin/python3", "-c",
                    f"import ctypes; ctypes.CDLL('{library}').JNI_GetCreatedJavaVMs(0, 0, 8)")
    notes = subprocess.check_output(["readelf", "-n", library], text=True)
    [build_id] = re.findall(r"Build ID: (\w+)", notes)
    debug = Path(f"/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug")
    with serving(work / "jvm") as server:
        start = time.perf_counter()
        subprocess.run([FAULTLINE, "upload-symbols", "--url", f"http://127.0.0.1:{server.port}/",
                        library, debug], env=ENVIRONMENT, check=True, stdout=subprocess.DEVNULL)
        print(f"upload-symbols, {debug.stat().st_size / 1e6:.0f} MB compressed: "
              f"{time.perf_counter() - start:.1f} s")
        answered, times = [], []
        for _ in range(REPEATS):
            body = sample.upload_body()
            time.sleep(0.1)
            start = time.perf_counter()
            [report] = server.upload([body])
            answered.append(1000 * (time.perf_counter() - start))
            while b"Waiting" in (row := server.get(f"/api/reports/{report}")):
                time.sleep(0.001)
            times.append(1000 * (time.perf_counter() - start))
            assert b"in JNI_GetCreatedJavaVMs" in row, row
    print(f"a lone report, from upload to a named group: {statistics.median(times):.1f} ms, "
          f"of which {statistics.median(answered):.1f} to store it; the first {times[0]:.1f}; "
          "target 20")


def stock(store: Path, sample: Sample) -> None:
    (store / "@received").mkdir(parents=True)
    with tempfile.TemporaryDirectory(dir=store.parent) as copies:
        for number in range(LISTED_REPORTS // 50_000):
            Path(copies, str(number)).write_bytes(sample.dump)
        summary = subprocess.check_output(
            [BUILD / "libexec" / "faultline" / "faultline-analyze", "summary", sample.path])
        subprocess.run([BUILD / "bench" / "collector_fill", store, copies, str(LISTED_REPORTS)],
                       input=summary, check=True)


def page_requests(report: str) -> dict[str, list[str]]:
    """What each page asks for. Group 1 is the largest."""
    def listing(query: str) -> list[str]:
        return [f"groups?days=all&{query}", "status"]

    def search(query: str) -> list[str]:
        return [*listing(query), f"reports?days=all&limit=5&{query}"]

    group = f"{1:016x}"
    return {
        "the list": listing("status=open,regressed"),
        "new in a version": listing("product=product-1&version=1.90&trend=new&sort=last_seen"),
        "search for a function": search("search=part77::update"),
        "search for a user": search("search=user-4711"),
        "search for three words": search("search=null%20part77%20user-47"),
        "search that finds all": search("search=e"),
        "search that finds none": search("search=absent"),
        "search for an id": search(f"search=Saved%20as%20{report[:8]}"),
        "an annotation": search("annotation=user=user-4711"),
        "the largest group": [f"groups/{group}?days=all", f"reports?signature={group}&limit=20",
                              f"reports?signature={group}&limit=1",
                              f"reports/{report}/report.json"],
        "a report": [f"reports/{report[:12]}", f"reports/{report}/report.json"],
        "missing symbols": ["missing-symbols", "status"],
    }


def measure_pages(store: Path, sample: Sample) -> None:
    if not store.exists():
        stock(store, sample)
    start = time.perf_counter()
    with serving(store) as server:
        totals = json.loads(server.get("/api/groups"))["totals"]
        if totals["waiting"] or totals["reports"] != LISTED_REPORTS:
            raise SystemExit(f"{store} is incomplete, or has another grouping: remove it")
        status = Path(f"/proc/{server.process.pid}/status").read_text()
        [peak] = re.findall(r"VmHWM:\s*(\d+)", status)
        print(f"{LISTED_REPORTS} reports: started in {time.perf_counter() - start:.1f} s, "
              f"with at most {int(peak) // 1024} MiB. Target for each page: 100 ms")
        report = json.loads(server.get("/api/reports?limit=1"))["reports"][0]["id"]
        for name, paths in page_requests(report).items():
            times = []
            for _ in range(REPEATS):
                start = time.perf_counter()
                server.get(*(f"/api/{path}" for path in paths))
                times.append(1000 * (time.perf_counter() - start))
            print(f"  {name:24} {statistics.median(times):5.1f} ms")


def main() -> None:
    # Not in /tmp, which may be in memory, where a sync costs nothing.
    with tempfile.TemporaryDirectory(dir=ARGUMENTS.folder or BUILD) as name:
        work, parts = Path(name), ARGUMENTS.only or PARTS
        sample = Sample(work / "sample", "sh", "-c", "kill -SEGV $$")
        if "uploads" in parts:
            print(f"Each report has {len(sample.dump)} bytes, and is sent as a gzipped form.")
            for clients in (1, 16, 64):
                measure_uploads(work, sample, clients)
            measure_kill(work, sample)
        if "latency" in parts:
            measure_latency(work)
        if "pages" in parts:
            measure_pages(ARGUMENTS.store or work / "large", sample)


if __name__ == "__main__":
    main()
