"""The application's context, as `faultline show` and the reader API give it."""

import json
import subprocess

import pytest

from harness import (BUILD, FAULTLINE, LINK_FAULTLINE, build_program, crashed_thread, functions,
                     wait_until)

ATTACHED = b"\0\1\033\xff"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    program = tmp_path_factory.mktemp("shop") / "shop"
    return build_program(program, "shown_context.c", *LINK_FAULTLINE)


def test_context_is_shown_but_not_logged(sandbox, shop):
    stderr = sandbox.run(shop, "crash").stderr
    report = sandbox.show()
    assert (report["product"], report["version"]) == ("Shop", "2.1")
    assert report["annotations"] == {"cart/size~": "three\napples 日"}
    assert [crumb["message"] for crumb in report["breadcrumbs"]] == ["GET /pay"]
    assert report["command_line"] == [str(shop), "crash"]
    assert report["environment"] == {"HOME": str(sandbox.directory)}
    assert report["descriptor_count"] >= 3 and "nofile" in report["limits"]
    top = crashed_thread(report)["frames"][0]
    assert (top["function"], top["jit"], top["module"]) == ("compiled loop", True, None)

    text = sandbox.faultline("show").stdout
    assert text.startswith("Shop 2.1 crashed") and "compiled loop" in stderr
    for part in ["cart/size~ = three\\x0aapples 日", "http: GET /pay", "../state  4 bytes",
                 f"{shop} crash", "HOME = ", "nofile", report["system"]["kernel"]]:
        assert part in text and part not in stderr


def test_an_attachment_is_extracted(sandbox, shop):
    sandbox.run(shop, "crash")
    result = sandbox.run(FAULTLINE, "show", "--attachment", "../state", text=False, errors=None)
    assert result.stdout == ATTACHED
    assert "no attachment" in sandbox.faultline("show", "--attachment", "x", status=1).stderr


def test_a_requested_report(sandbox, shop):
    assert sandbox.run(shop, "request").returncode == 0
    report = sandbox.show()
    assert (report["kind"], report["signal"]) == ("requested", None)
    assert report["title"] == "requested in main"
    assert "slow checkout" in sandbox.faultline("show").stdout.splitlines()[0]


def test_a_hang(sandbox, shop):
    with subprocess.Popen([shop, "hang"], env=sandbox.environment, stdin=subprocess.PIPE):
        wait_until(sandbox.dumps)
    report = sandbox.show()
    assert report["diagnosis"]["kind"] == "hang" and "main" in functions(crashed_thread(report))
    assert sandbox.faultline("show").stdout.startswith("Shop 2.1 hung")


def test_dropped_reports_are_counted(sandbox, shop):
    for _ in range(5):
        sandbox.run(shop, "crash")
    dropped = 5 - len(sandbox.list())
    assert sandbox.show()["dropped_reports"] == dropped > 0
    for command in "show", "list":
        assert f"dropped {dropped} " in sandbox.faultline(command).stdout


def flatten(value, pointer=""):
    if isinstance(value, (dict, list)) and value:
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from flatten(child, f"{pointer}/{str(key).replace('~', '~0').replace('/', '~1')}")
    elif value is not None:
        text = value if isinstance(value, str) else json.dumps(value)
        yield f"value {pointer} {text.encode().hex()}"


def test_the_reader_api_gives_all_that_the_json_has(sandbox, shop):
    reader = build_program(sandbox.directory / "reader", "read_pointers.cc", "-O0",
                           *LINK_FAULTLINE[:-1], "-lfaultline-reports", compiler="g++")
    sandbox.run(shop, "crash")
    result = sandbox.run(reader, *sandbox.dumps())
    expected = [*flatten(sandbox.show("latest", "--full")), f"attachment 0 {ATTACHED.hex()}"]
    assert (result.returncode, result.stdout.splitlines()) == (0, expected)
    not_found, foreign = 2, 3
    assert sandbox.run(reader, "missing.dmp").returncode == not_found
    assert sandbox.run(reader, __file__).returncode == foreign


def test_the_example_reads_a_store(sandbox, victim):
    sandbox.crash(victim, "null")
    top = crashed_thread(sandbox.show())["frames"][0]
    lines = sandbox.run(BUILD / "examples" / "read_reports").stdout.splitlines()
    assert lines[:2] == [
        f"{sandbox.dumps()[0].stem} victim: write through a null pointer (address 0x0)",
        f"  fault at {top['file']}:{top['line']}"]
