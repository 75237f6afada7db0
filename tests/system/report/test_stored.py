"""A store of format version 1, which every release must open whole."""

import shutil

import pytest

from harness import SOURCE, crashed_thread

LITTLE, BIG = "0123456789abcdef" * 2, "fedcba9876543210" * 2
PROGRAM, LIBRARY = "/opt/sample/sample", "/opt/sample/libold.so"
REPORT = {
    "kind": "crash", "product": "sample", "version": "1.2.3", "pid": 100,
    "reason": "a reason", "abort_message": "a last word",
    "exception": {"type": "std::runtime_error", "what": "no such page"},
    "breadcrumbs": [{"time": "2023-11-14T22:13:19.123Z", "category": "file", "message": "opened"},
                    {"time": "2023-11-14T22:13:20.123Z", "category": "", "message": ""}],
    "attachments": [{"name": "log.txt", "size": 8, "address": None},
                    {"name": "state", "size": 3, "address": "0x40000"}],
    "command_line": ["sample", "", "--page=7"], "environment": {"OPTIONS": "a=b"},
    "system": {"kernel": "Linux 6.0.0", "distribution": "Sample Linux 1",
               "cpu_model": "Sample CPU", "cpu_count": 4},
    "limits": {"stack": "8388608"}, "descriptor_count": 5, "destination": "https://crashes.example",
    "omissions": ["One attachment was too large."], "damage": [], "dropped_reports": 3,
}


@pytest.fixture(autouse=True)
def store(sandbox):
    shutil.copytree(SOURCE / "tests" / "stored" / "1", sandbox.store)


def columns(rows, *names):
    return [tuple(row.get(name) for name in names) for row in rows]


def test_the_list(sandbox):
    assert columns(sandbox.list(), "id", "time", "state", "server_id", "reason", "top_frame") == [
        (LITTLE, "2023-11-14T22:13:20.123Z", "sent", "bp-42", None, "append"),
        (BIG, "2023-11-14T22:13:19.123Z", "rejected", None, "HTTP 413", "sample+0x100")]


@pytest.mark.parametrize("name, cpu, register", [(LITTLE, "x86_64", "rbx"), (BIG, "ppc", "r3")])
def test_every_field_of_the_dump(sandbox, name, cpu, register):
    report = sandbox.show(name, "--full")
    assert {key: report[key] for key in REPORT} == REPORT
    assert (report["id"], report["cpu"]) == (name, cpu)
    assert report["annotations"].items() >= {"document": "résumé.txt", "mode": ""}.items()
    assert columns([report["signal"]], "number", "code", "address", "access") == [
        (11, 1, "0x8", "write")]
    assert columns(report["modules"], "path", "start", "end", "build_id", "deleted") == [
        (LIBRARY, "0x10000", "0x12000", "090807", True),
        (PROGRAM, "0x20000", "0x21000", b"twenty bytes of hash".hex(), False)]
    assert columns(report["memory_map"], "path", "start", "permissions", "offset") == [
        (LIBRARY, "0x10000", "r-xp", "0x0"), (PROGRAM, "0x20000", "r-xp", "0x0"),
        (None, "0x30000", "--xs", "0x2000"), ("[stack]", "0x80000", "rw-p", "0x0")]
    assert columns(report["threads"], "tid", "name", "crashed", "stop_reason") == [
        (100, "main", False, "end-of-stack"), (101, "wörker 🧵", True, "lost"),
        (102, "blocked", False, "no-registers")]
    assert (register, "0x103") in columns(crashed_thread(report)["registers"], "name", "value")
    assert sandbox.faultline("show", name, "--attachment", "log.txt").stdout == "one\ntwo\n"


def test_the_frames_of_the_dump(sandbox):
    waiting, crashed, _ = sandbox.show(BIG)["threads"]
    assert waiting["frames"][0]["function"] == "wait_for_work"
    assert columns(crashed["frames"], "pc", "trust") == [
        ("0x20100", "context"), ("0x10200", "cfi"), ("0x20210", "return-stack"),
        ("0x30010", "frame-pointer"), ("0x20310", "register-stack"), ("0x20410", "troll-valid"),
        ("0x20510", "troll-likely")]
    assert crashed["frames"][1]["signal_trampoline"]
    assert columns(crashed["frames"], "function", "jit")[3] == ("script", True)
    assert crashed["omitted_frames"] == {"count": 30, "before": 5}
    assert columns([crashed["overwritten_return"]], "frame", "expected", "found") == [
        (1, "0x20210", "0x4141")]


def test_the_resolved_frames_and_the_form(sandbox):
    report = sandbox.show(LITTLE)
    waiting, crashed, _ = report["threads"]
    assert columns(crashed["frames"][:2], "function", "file", "line", "inlined") == [
        ("append", "src/list.c", 17, True), ("parse", "src/parse.c", 42, False)]
    assert waiting["frames"][2]["function"] == "main"
    assert report["annotations"]["comment"] == "sent with the dump"
    assert "src/list.c:17" in sandbox.faultline("show", "latest").stdout
