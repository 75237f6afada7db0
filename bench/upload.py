#!/usr/bin/python3
"""Times `faultline upload` on 1,000 reports, beside one curl that posts the same dumps as they are.

Usage: bench/upload.py BUILD_DIR
"""

import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

REPORTS = 1000
ROUNDS = 3
VICTIM = Path(__file__).resolve().parents[1] / "tests" / "programs" / "victim.c"


class Sink(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    received = 0

    def do_POST(self) -> None:
        Sink.received += len(self.rfile.read(int(self.headers["Content-Length"])))
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nid")


def make_store(faultline: Path, scratch: Path, environment: dict[str, str]) -> list[Path]:
    subprocess.run(["gcc", "-O2", "-g", "-w", "-pthread", "-o", scratch / "v", VICTIM], check=True)
    for arguments in ["run", "--", str(scratch / "v"), "null"], ["show", "latest"]:
        subprocess.run([faultline, *arguments], env=environment, capture_output=True)
    [first] = scratch.rglob("*.dmp")
    copies = [first.with_name(f"{number:032x}.dmp") for number in range(REPORTS - 1)]
    for copy in copies:
        for suffix in ".dmp", ".resolved":
            shutil.copy(first.with_suffix(suffix), copy.with_suffix(suffix))
    return [first, *copies]


def measure(command: list[str], environment: dict[str, str]) -> tuple[float, float, float]:
    """Wall and CPU milliseconds and kilobytes sent, for each report."""
    def cpu() -> float:
        return float(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))

    Sink.received, cpu_before, start = 0, cpu(), time.perf_counter()
    subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)
    return ((time.perf_counter() - start) * 1000 / REPORTS, (cpu() - cpu_before) * 1000 / REPORTS,
            Sink.received / 1000 / REPORTS)


def compare(faultline: Path, scratch: Path, host: str) -> None:
    environment = {"PATH": "/usr/bin", "HOME": str(scratch)}
    dumps = make_store(faultline, scratch, environment)
    posts = [["--next", "--data-binary", f"@{dump}", f"http://{host}/"] for dump in dumps]
    commands = {"curl (floor)": ["curl", "-s", *[word for post in posts for word in post][1:]]}
    for protocol in "breakpad", "sentry", "zip":
        commands[protocol] = [str(faultline), "upload", "--url", f"http://key@{host}/1",
                              "--protocol", protocol]
    commands["frames only"] = [*commands["breakpad"], "--frames-only"]
    samples: dict[str, list[tuple[float, float, float]]] = {name: [] for name in commands}
    for _ in range(ROUNDS):
        for name, command in commands.items():
            samples[name].append(measure(command, environment))
            for dump in dumps:
                dump.with_suffix(".sent").unlink(missing_ok=True)
    print(f"{'For each report':16} {'wall ms':>8} {'CPU ms':>8} {'kB sent':>8}")
    for name, rounds in samples.items():
        print(f"{name:16}", *[f"{statistics.median(column):8.2f}" for column in zip(*rounds)])


if __name__ == "__main__":
    with ThreadingHTTPServer(("127.0.0.1", 0), Sink) as sink, \
            tempfile.TemporaryDirectory() as directory:
        threading.Thread(target=sink.serve_forever, daemon=True).start()
        compare(Path(sys.argv[1]).resolve() / "bin" / "faultline", Path(directory),
                f"127.0.0.1:{sink.server_port}")
        sink.shutdown()
