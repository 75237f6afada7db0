#!/usr/bin/python3
"""Times `faultline pack` and `upload` on a report with 4 MiB attachments, beside `gzip -6` on the
attachments alone.

Usage: bench/attachment.py BUILD_DIR
"""

import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from http.server import ThreadingHTTPServer
from pathlib import Path

from upload import Sink

SIZE = 4 << 20
ROUNDS = 5
SOURCE = Path(__file__).resolve().parents[1]
PROGRAM = """#include <faultline/faultline.h>
int main(int argc, char **argv)
{
    faultline_init(0);
    for (int i = 1; i < argc; i++)
        faultline_attach_file(argv[i], argv[i]);
    __builtin_trap();
}"""


def log() -> bytes:
    draw = random.Random(1)
    return "".join(
        f"2026-03-01T10:{i // 6000 % 60:02}:{i // 100 % 60:02}.{draw.randrange(1000):03}Z "
        f"{draw.choice(['INFO', 'WARN', 'DEBUG'])} worker-{draw.randrange(16)} GET /api/items/"
        f"{draw.randrange(10**6)} took {draw.randrange(900)} ms, trace {draw.getrandbits(32):x}\n"
        for i in range(SIZE // 60)).encode()


def compare(build: Path, folder: Path, host: str, title: str, contents: list[bytes]) -> None:
    environment = {"PATH": "/usr/bin", "HOME": str(folder), "FAULTLINE_DIR": str(folder / title)}
    files = [folder / f"file{number}" for number in range(len(contents))]
    for file, content in zip(files, contents):
        file.write_bytes(content[:SIZE])
    subprocess.run([folder / "app", *files], env=environment, capture_output=True)
    faultline = str(build / "bin/faultline")
    commands = {"gzip -6": ["gzip", "-6", "-c", *map(str, files)],
                "pack": [faultline, "pack", "latest", "-o", "-"]}
    for protocol in "breakpad", "sentry", "zip":
        commands[protocol] = [faultline, "upload", "--quiet", "--url", f"http://key@{host}/1",
                              "--protocol", protocol]
    times: dict[str, list[float]] = {name: [] for name in commands}
    sizes = {}
    for _ in range(ROUNDS):
        for name, command in commands.items():
            with open(folder / "output", "wb") as output:
                Sink.received, start = 0, time.perf_counter()
                subprocess.run(command, env=environment, stdout=output, check=True)
                times[name].append(time.perf_counter() - start)
            sizes[name] = Sink.received + (folder / "output").stat().st_size
            for marker in folder.rglob("*.sent"):
                marker.unlink()
    medians = {name: statistics.median(samples) for name, samples in times.items()}
    for name, median in medians.items():
        print(f"{title:10} {name:9} {median * 1000:6.0f} ms {medians['gzip -6'] / median:5.1f}x "
              f"{sizes[name] / 1e6:6.2f} MB")


def main(build: Path, folder: Path, host: str) -> None:
    subprocess.run(["gcc", "-g", "-xc", "-", "-o", folder / "app", f"-I{SOURCE}/include",
                    f"-L{build}/lib", f"-Wl,-rpath,{build}/lib", "-lfaultline"],
                   input=PROGRAM, text=True, check=True)
    inputs = {"log": [log()], "program": [Path(sys.executable).read_bytes()],
              "random": [random.Random(1).randbytes(SIZE)], "four logs": [log()] * 4}
    for title, contents in inputs.items():
        compare(build, folder, host, title, contents)


if __name__ == "__main__":
    with ThreadingHTTPServer(("127.0.0.1", 0), Sink) as sink, \
            tempfile.TemporaryDirectory() as directory:
        threading.Thread(target=sink.serve_forever, daemon=True).start()
        main(Path(sys.argv[1]).resolve(), Path(directory), f"127.0.0.1:{sink.server_port}")
        sink.shutdown()
