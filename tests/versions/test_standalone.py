"""The standalone folder, under /opt/app in a root that has only the C library and certificates.

scripts/systems/standalone makes the folder and runs this."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import PROGRAMS, Sandbox, build_program, printed_frames, system_library, wait_until
from upload_servers import start_tls_server

FOLDER = Path(os.environ["STANDALONE_FOLDER"])
APP = next(PROGRAMS.rglob("consumer/app.c"))
LINE = 1 + APP.read_text().splitlines().index("    *nowhere = value;")


class Root(Sandbox):
    def __init__(self, directory):
        super().__init__(directory)
        self.environment["FAULTLINE_DIR"], self.environment["HOME"] = "/store", "/"
        files = subprocess.check_output(["dpkg-query", "--listfiles", "libc6"], text=True).split()
        for path in (Path(name) for name in files if ".so" in name and "gconv" not in name):
            if path.is_file():
                self.add(path, path)
        for folder in "proc", "dev", "tmp":
            (directory / folder).mkdir()
        app = shutil.copytree(FOLDER, directory / "opt/app", symlinks=True)
        build_program(app / "bin/app", APP, "-O0", f"-I{app}/include", f"-L{app}/lib",
                      "-lfaultline", "-Wl,-rpath,$ORIGIN/../lib")

    def add(self, source, path):
        target = self.directory / str(path).lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)

    def inside(self, *command, **options):
        script = 'mount --rbind /proc proc && mount --rbind /dev dev && exec chroot . "$@"'
        return self.run("unshare", "--mount", "sh", "-c", script, "sh", *command, **options)


@pytest.fixture
def root(tmp_path):
    return Root(tmp_path)


@pytest.mark.parametrize("authorities", ["/etc/ssl/certs/ca-certificates.crt",
                                         "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem"])
def test_a_crash_prints_its_line_and_is_uploaded(root, authorities):
    with start_tls_server(root.directory) as server:
        root.add(root.directory / "ca.pem", authorities)
        result = root.inside("/opt/app/bin/app", env={"FAULTLINE_URL": server.url})
        assert result.returncode == -signal.SIGSEGV and f"app.c:{LINE}" in result.stderr
        wait_until(lambda: list(root.store.rglob("*.sent")))
        assert b"fill_in" in server.requests[0].form()["faultline_resolved"]


def test_the_commands_work(root):
    root.inside("/opt/app/bin/app")
    faultline = "/opt/app/bin/faultline"
    assert "mov" in root.inside(faultline, "show", "--full", "latest").stdout
    assert root.inside(faultline, "pack", "latest", "-o", "/report.zip").returncode == 0
    assert f"app.c:{LINE}" in root.inside(faultline, "show", "/report.zip").stdout
    assert "Usage" in root.inside(faultline, "serve", "--help").stdout


def test_the_heap_guard_works(root):
    build_program(root.directory / "guarded", "guarded.c", "-O0", "-w")
    result = root.inside("/opt/app/bin/faultline", "run", "--heap-guard=1", "/guarded",
                         "in_a_child")
    assert result.returncode == 0
    assert re.search(r"(?s)use after free.*#0 first_reader.*Freed by.*#0 drop_name", result.stderr)


def test_throw_sites_work(root):
    for name in "libstdc++.so.6", "libgcc_s.so.1":
        root.add(system_library(name), system_library(name))
    source = root.directory / "thrower.cc"
    source.write_text("void fail() { throw 1; }\n"
                      "int main() { try { fail(); } catch (...) { throw; } }")
    build_program(root.directory / "thrower", source, "-O0", compiler="g++")
    result = root.inside("/opt/app/bin/faultline", "run", "--throw-sites", "/thrower")
    assert result.returncode == -signal.SIGABRT
    assert re.search(r"Thrown by thread \d+:\n +#0 fail\(\) .*thrower.cc:1", result.stderr)


def test_the_handler_finds_the_libunwind_that_is_shipped(root):
    (root.directory / "opt/app/libexec/faultline/faultline-reporter").unlink()
    first, *callers = printed_frames(root.inside("/opt/app/bin/app"))
    assert first[1] == "fill_in" and {trust for _, _, trust in callers} == {"cfi"}
