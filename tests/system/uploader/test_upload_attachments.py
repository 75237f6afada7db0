"""Large attachments travel once, and arrive whole."""

import random
import shutil
import zipfile

import pytest

from harness import Sandbox, wait_until
from upload_fixtures import copy_report, crash

# Two have one size, and none can be compressed.
FILES = {name: random.Random(name).randbytes(size) for name, size in
         [("b.log", 300_000), ("empty", 0), ("a:log", 300_000), ("small", 10)]}
TOTAL = sum(map(len, FILES.values()))


@pytest.fixture(scope="module")
def with_files(tmp_path_factory, confidant):
    sandbox = Sandbox(tmp_path_factory.mktemp("attachments"))
    for name, content in FILES.items():
        (sandbox.directory / name).write_bytes(content)
    return crash(sandbox, confidant, *(f"file={name}" for name in FILES), "null")


@pytest.fixture
def dump(sandbox, with_files):
    return copy_report(with_files, sandbox)[0]


def assert_whole(sandbox, report, original):
    assert sandbox.show(report)["attachments"] == sandbox.show(original)["attachments"]
    for name, content in FILES.items():
        shown = sandbox.faultline("show", report, "--attachment", name, text=False, errors=None)
        assert shown.stdout == content


def test_a_bundle_holds_them_once_and_reads_as_the_report(sandbox, dump):
    sandbox.faultline("pack", "latest", "-o", "first.zip")
    sandbox.faultline("pack", "first.zip", "-o", "second.zip")
    for path in sandbox.directory / "first.zip", sandbox.directory / "second.zip":
        assert path.stat().st_size < 1.1 * TOTAL
        assert zipfile.ZipFile(path).read("attachments/b.log") == FILES["b.log"]
        assert_whole(sandbox, path, dump)
        assert {**sandbox.show(path), "path": 0, "state": 0} == {
            **sandbox.show(dump), "path": 0, "state": 0}


def test_a_bundle_that_a_person_has_edited_and_zipped_again(sandbox, dump):
    sandbox.faultline("pack", "latest", "-o", "out.zip")
    folder = sandbox.directory / "crash"
    shutil.unpack_archive(sandbox.directory / "out.zip", folder)
    (folder / "attachments/b.log").unlink()
    (folder / "attachments/small").write_text("redacted")
    edited = shutil.make_archive(folder, "zip", sandbox.directory, "crash")
    assert "The zip lacks the attachment b.log" in sandbox.faultline("show", edited).stdout
    for name, content in ("a:log", FILES["a:log"]), ("small", b"redacted"):
        shown = sandbox.faultline("show", edited, "--attachment", name, text=False, errors=None)
        assert shown.stdout == content


@pytest.mark.parametrize("protocol", ["breakpad", "sentry", "zip"])
def test_they_are_sent_once(sandbox, server, dump, protocol):
    sandbox.faultline("upload", *server.speak(protocol))
    [request] = server.requests
    assert len(request.raw) < 1.1 * TOTAL
    body = b"".join(request.zip().values()) if protocol == "zip" else request.body
    assert body.count(FILES["b.log"]) == body.count(FILES["a:log"]) == 1


@pytest.mark.parametrize("protocol", ["breakpad", "zip"])
def test_the_collector_puts_them_back(sandbox, serve, dump, protocol):
    collector = serve()
    sandbox.faultline("upload", "--url", collector.url, "--protocol", protocol)
    [received] = wait_until(lambda: list(collector.store.rglob("*.dmp")))
    assert_whole(sandbox, received, dump)
    sandbox.faultline("pack", received, "-o", "out.zip")
    assert_whole(sandbox, "out.zip", dump)


@pytest.mark.parametrize("protocol", ["breakpad", "zip"])
def test_a_body_too_long_to_compress_in_memory(sandbox, server, original, protocol):
    [dump] = copy_report(original, sandbox)
    with dump.open("ab") as file:
        file.write(random.Random(1).randbytes(1000) * 13_000)
    sandbox.faultline("upload", *server.speak(protocol))
    [request] = server.requests
    sent = request.zip()["report.dmp"] if protocol == "zip" else request.form()[
        "upload_file_minidump"]
    assert sent == dump.read_bytes()
