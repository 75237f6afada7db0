"""`faultline pack`, read back by Python's zipfile and by `faultline show`."""

import io
import json
import shutil
import time
import zipfile

import pytest

from collector_harness import zipped
from harness import crashed_thread, functions
from upload_fixtures import crash, only_line


def test_contents(sandbox, dump):
    sandbox.faultline("pack", "latest", "-o", "out.zip")
    path = sandbox.directory / "out.zip"
    assert path.stat().st_mode & 0o777 == 0o600
    with zipfile.ZipFile(path) as bundle:
        assert bundle.testzip() is None
        assert bundle.namelist()[:4] == [
            "report.dmp", "report.resolved", "report.json", "report.txt"]
        assert bundle.read("report.dmp") == dump.read_bytes()
        assert json.loads(bundle.read("report.json"))["id"] == dump.stem
        assert b"confidant.c" in bundle.read("report.txt")
        assert bundle.read("attachments/notes.json") == b"SECRET-attachment"
        for entry in bundle.infolist():
            assert entry.external_attr >> 16 == 0o100600 and entry.flag_bits & 0x800
            assert abs(entry.date_time[0] - time.gmtime().tm_year) <= 1


def test_a_bundle_reads_the_same_without_the_program(sandbox, confidant):
    program = shutil.copy(confidant, sandbox.directory / "copy")
    crash(sandbox, program, "null")
    before = crashed_thread(sandbox.show())
    assert "main" in functions(before)
    sandbox.faultline("pack", "latest", "-o", "out.zip")
    program.unlink()
    shutil.rmtree(sandbox.store)
    shutil.rmtree(sandbox.directory / ".cache", ignore_errors=True)
    sandbox.faultline("pack", "out.zip", "-o", "again.zip")
    for name in "out.zip", "again.zip":
        assert functions(crashed_thread(sandbox.show(name))) == functions(before)


@pytest.mark.parametrize("output", ["-", "link"])
def test_to_a_pipe(sandbox, dump, output):
    (sandbox.directory / "link").symlink_to("/dev/stdout")
    result = sandbox.faultline("pack", "latest", "-o", output, text=False, errors=None)
    assert zipfile.ZipFile(io.BytesIO(result.stdout)).read("report.dmp") == dump.read_bytes()
    assert (sandbox.directory / "link").is_symlink()


@pytest.mark.parametrize("report, output, cause", [
    ("ffff0000ffff", "old.zip", "ffff0000ffff"),
    ("old.zip", "new.zip", "old.zip"),
    ("latest", "missing/new.zip", "No such file"),
    ("latest", "store", "Is a directory"),
    ("DUMP", "DUMP", "the report itself"),
])
def test_failures_change_nothing(sandbox, dump, report, output, cause):
    def files():
        return {path: path.read_bytes() for path in [dump, *sandbox.directory.glob("*.[zp]*")]}

    (sandbox.directory / "old.zip").write_text("kept")
    before = files()
    report, output = (word.replace("DUMP", str(dump)) for word in (report, output))
    assert cause in only_line(sandbox.faultline("pack", report, "-o", output, status=1).stderr)
    assert files() == before


def test_a_core_is_cut_down_to_a_report(sandbox, victim):
    sandbox.run("gdb", "-batch", "-nx", "-readnever", "-ex=run", "-ex=gcore core", "--args", victim,
                "null", env={"PASSWORD": "SECRET-variable"})
    assert b"SECRET-variable" in (sandbox.directory / "core").read_bytes()
    whole = functions(crashed_thread(sandbox.show("core")))
    assert "do_null" in whole
    for options in [], ["--frames-only"]:
        sandbox.faultline("pack", "core", "-o", "out.zip", *options)
        with zipfile.ZipFile(sandbox.directory / "out.zip") as bundle:
            assert not any(b"SECRET" in bundle.read(name) for name in bundle.namelist())
            assert bundle.getinfo("report.dmp").file_size < 100_000
        assert functions(crashed_thread(sandbox.show("out.zip"))) == whole


def with_field(bundle, offset, value):
    """Changes a field of the only entry, given by its offset in the local header."""
    changed = bytearray(bundle)
    for at in offset, bundle.rindex(b"PK\1\2") + offset + 2:
        changed[at:at + 4] = value.to_bytes(4, "little")
    return changed


def test_other_zips(sandbox, dump):
    good = zipped({"../../Crash.DMP": dump.read_bytes()})
    path = sandbox.directory / "in.zip"
    path.write_bytes(good)
    assert sandbox.show(path)["id"] == dump.stem
    for content, cause in [
        (good[:-30], "damaged"),
        (with_field(good, 14, 0), "damaged"),
        (with_field(good, 22, 10), "damaged"),
        (with_field(good, 22, 1 << 29), "damaged"),
        (with_field(good, 22, 1 << 31), "inflates to more than"),
        (zipped({f"{number}.dmp": "" for number in range(257)}), "more than 256 entries"),
        (with_field(good, 6, 8 << 16 | 1), "encrypted"),
        (with_field(good, 6, 14 << 16), "other than deflate"),
        (zipped({"attachments/a.dmp": "a"}), "no minidump"),
    ]:
        path.write_bytes(content)
        assert cause in only_line(sandbox.faultline("pack", path, "-o", "out.zip", status=1).stderr)
