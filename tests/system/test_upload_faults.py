"""Each allocation and each write fails in turn, on the way into the store and out of it.

Allocations inside libcurl, jansson and the C library run to thousands; FAULTLINE_THOROUGH=1
includes them. minizip's are left out: it uses one for each entry before it checks it."""

import itertools
import json
import os
import shutil
import signal
import zipfile

import pytest

from harness import BUILD, FAULTLINE, build_program
from upload_fixtures import copy_report

HELPERS = BUILD / "libexec" / "faultline"
THOROUGH = os.environ.get("FAULTLINE_THOROUGH") == "1"
CALLERS = "libz.so.1" + (" libcurl.so.4 libjansson.so.4 libc.so.6" if THOROUGH else "")


@pytest.fixture(scope="session")
def shim(tmp_path_factory):
    return build_program(tmp_path_factory.mktemp("shim") / "shim.so", "fail_allocation.c",
                         "-shared", "-fPIC")


def failing_allocations(sandbox, shim, command):
    for number in itertools.count(1):
        result = sandbox.run(*command, env={
            "LD_PRELOAD": shim, "FAIL_ALLOCATION": number, "FAIL_CALLERS": CALLERS})
        if not (sandbox.directory / "failed").exists():
            assert number > 1 and result.returncode == 0
            return
        (sandbox.directory / "failed").unlink()
        yield result


def failing_writes(sandbox, shim, command, calls=("write", "rename", "memfd_create")):
    failures = 0
    for call in calls:
        for number in itertools.count(1):
            result = sandbox.run("strace", "-o", "trace", "-e", f"trace={call}",
                                 "-e", f"inject={call}:error=ENOSPC:when={number}", *command)
            failed = "INJECTED" in (sandbox.directory / "trace").read_text()
            failures += failed
            yield result
            if not failed:
                break
    assert failures > 0


def check_ending(result):
    """libcurl blames the URL for one of its failed allocations, hence status 2."""
    assert result.returncode in (0, 1, 2), result
    assert len(result.stderr.splitlines()) == (result.returncode != 0), result


both_kinds = pytest.mark.parametrize("failing", [failing_allocations, failing_writes])


@both_kinds
@pytest.mark.parametrize("protocol, options", [
    ("breakpad", []), ("sentry", ["--frames-only"]), ("s3", [])], ids=str)
def test_upload(sandbox, server, shim, dump, failing, protocol, options):
    stored, arguments = dump.read_bytes(), server.speak(protocol)
    rules, accepted = server.respond, []
    server.respond = lambda request: accepted.append(rules(request)) or accepted[-1]
    for result in failing(sandbox, shim, [HELPERS / "faultline-upload", *arguments, *options]):
        check_ending(result)
        assert len(accepted) == sum(bool(request.raw) for request in server.requests), "damaged"
        # Only libcurl can fail between the server's acceptance and our record of it.
        recorded = dump.with_suffix(".sent").exists()
        assert recorded == bool(accepted) or (THOROUGH and accepted), result
        assert recorded or result.returncode != 0
        assert not options or not any(b"SECRET" in request.body for request in server.requests)
        for suffix in ".sent", ".retry":
            dump.with_suffix(suffix).unlink(missing_ok=True)
        assert {path.suffix for path in dump.parent.iterdir()} == {".dmp", ".resolved"}, result
        accepted.clear()
        server.requests.clear()
    assert dump.read_bytes() == stored


@both_kinds
def test_pack(sandbox, shim, dump, failing):
    output = sandbox.directory / "out.zip"
    for result in failing(sandbox, shim, [HELPERS / "faultline-pack", dump, "-o", output]):
        check_ending(result)
        assert output.exists() == (result.returncode == 0)
        assert not list(sandbox.directory.glob("*.part"))
        if output.exists():
            with zipfile.ZipFile(output) as bundle:
                assert bundle.testzip() is None and bundle.read("report.dmp") == dump.read_bytes()
                assert json.loads(bundle.read("report.json"))["id"] == dump.stem
            output.unlink()


@both_kinds
def test_listing(sandbox, shim, original, failing):
    copy_report(original, sandbox, 3)
    for result in failing(sandbox, shim, [FAULTLINE, "list", "--json"]):
        check_ending(result)
        assert result.returncode == 1 or len(json.loads(result.stdout)) == 3
    assert len(sandbox.dumps()) == 3


def test_storing_a_crash(sandbox, shim, confidant):
    calls = "mkdir", "write", "writev", "pwrite64", "pwritev", "rename", "renameat", "renameat2"
    for result in failing_writes(sandbox, shim, [confidant, "null"], calls):
        assert result.returncode == -signal.SIGSEGV
        for dump in sandbox.dumps():
            assert sandbox.show(dump)["signal"]["name"] == "SIGSEGV"
        assert sandbox.dumps() or "No space left" in result.stderr
        shutil.rmtree(sandbox.store, ignore_errors=True)
