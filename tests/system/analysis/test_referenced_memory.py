"""On request, a report keeps the objects that the crashed code points to."""

import re

import pytest

from harness import (FAULTLINE, LINK_FAULTLINE, build_program, crashed_thread, llvm_tool,
                     wait_until)

PASSWORD = {"PASSWORD": "SECRETVARIABLE"}
ASK = {"FAULTLINE_REFERENCED_MEMORY": "1", **PASSWORD}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build_program(tmp_path_factory.mktemp("referenced") / "referenced", "referenced.c",
                         "-O0", *LINK_FAULTLINE)


def shown_request(sandbox):
    frames = crashed_thread(sandbox.show("latest", "--full"))["frames"]
    [frame] = [frame for frame in frames if frame["function"] == "respond"]
    return re.sub(r"0x\w+", "ADDRESS", frame["variables"][0]["value"])


def test_nothing_is_kept_by_default(sandbox, program):
    sandbox.run(program, "crash", env=PASSWORD)
    assert shown_request(sandbox) == "ADDRESS"
    assert b"CHECKOUT" not in sandbox.dumps()[0].read_bytes()


@pytest.mark.parametrize("prefix, how, env", [
    ([], "flag", PASSWORD), ([], "crash", ASK), ([], "request", ASK),
    ([FAULTLINE, "run", "--referenced-memory"], "crash", PASSWORD),
    ([FAULTLINE, "run", "--referenced-memory", "--ptrace"], "alone", PASSWORD)])
def test_objects_and_their_strings_are_shown_but_no_secrets(sandbox, program, prefix, how, env):
    sandbox.run(*prefix, program, how, env=env)
    wait_until(sandbox.dumps)
    assert shown_request(sandbox) == (
        'ADDRESS -> {id = 7, path = ADDRESS "CHECKOUT", key = ADDRESS, shared = ADDRESS, '
        'variable = ADDRESS, unreadable = ADDRESS}')
    assert b"SECRET" not in sandbox.dumps()[0].read_bytes()
    assert sandbox.show()["omissions"] == []


def test_the_limit_spares_the_innermost_frames(sandbox, program):
    sandbox.run(program, "crowd", env=ASK)
    assert '"CHECKOUT"' in shown_request(sandbox)
    assert sandbox.show()["omissions"] == [
        "Referenced memory reached its limit, so outer frames lack theirs."]
    assert 128 * 1024 < sandbox.dumps()[0].read_bytes().count(1) < 512 * 1024


def test_lldb_reads_it(sandbox, program):
    sandbox.run(program, "crash", env=ASK)
    assert '"CHECKOUT"' in sandbox.run(llvm_tool("lldb"), "-x", "-b", program, "-c",
                                       sandbox.dumps()[0], "-o", "v request->path").stdout


def test_frames_only_leaves_it_out(sandbox, server, program):
    sandbox.run(program, "crash", env=ASK)
    for options in [], ["--frames-only"]:
        sandbox.dumps()[0].with_suffix(".sent").unlink(missing_ok=True)
        sandbox.faultline("upload", *server.speak("zip"), *options)
        assert (b"CHECKOUT" in b"".join(server.requests[-1].zip().values())) == (not options)
