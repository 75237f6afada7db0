"""From a real program's crash to the collector, and our dumps in other tools' readers."""

import json
import re
import signal
import zipfile

import pytest

from harness import (BREAKPAD, BUILD, FAULTLINE, SOURCE, build_program, crashed_thread, functions,
                     llvm_tool)

PYTHON_CRASH = ["/usr/bin/python3", "-c", "import ctypes; ctypes.string_at(0)"]

GDB_PRINT_PCS = """python
frame = gdb.newest_frame()
while frame:
    if frame.type() == gdb.NORMAL_FRAME:
        print("pc", hex(frame.pc()))
    frame = frame.older()
"""


def test_pythons_stack_is_the_one_that_gdb_shows(sandbox):
    (sandbox.directory / "pcs.gdb").write_text(GDB_PRINT_PCS + "end\n")
    result = sandbox.run("gdb", "-nx", "-batch", "-ex", f"set exec-wrapper {FAULTLINE} run",
                         "-ex", "set backtrace past-main", "-ex", "run", "-x", "pcs.gdb",
                         "-ex", "continue", "--args", *PYTHON_CRASH)
    thread = crashed_thread(sandbox.only_report())
    ours = [frame["pc"] for frame in thread["frames"] if not frame["inlined"]]
    assert ours == re.findall(r"^pc (\w+)", result.stdout, re.MULTILINE)
    assert re.search("strlen.*ffi_call.*Py_BytesMain", result.stderr, re.DOTALL)


def test_a_report_is_printed_listed_shown_packed_and_collected(sandbox, serve):
    collector = serve()
    result = sandbox.faultline("run", "--", *PYTHON_CRASH, status=-signal.SIGSEGV)
    [entry] = sandbox.list()
    assert "Py_BytesMain" in result.stderr and entry["id"][:8] in result.stderr
    assert "Py_BytesMain" in sandbox.faultline("show", entry["id"][:6].upper()).stdout

    sandbox.faultline("pack", "latest", "-o", "report.zip")
    with zipfile.ZipFile(sandbox.directory / "report.zip") as bundle:
        assert {name.split(".")[-1] for name in bundle.namelist()} >= {"dmp", "json", "txt"}
    assert sandbox.show("report.zip")["threads"] == sandbox.show()["threads"]

    sandbox.faultline("upload", "--url", collector.url)
    assert sandbox.list()[0]["state"] == "sent"
    [received] = json.loads(sandbox.faultline("list", "--json", "--dir", collector.store).stdout)
    assert received["id"] == entry["id"]
    assert "Py_BytesMain" in functions(crashed_thread(sandbox.show(received["path"])))


@pytest.fixture
def threaded_dump(sandbox, victim):
    sandbox.crash(victim, "threads", 3)
    return sandbox.dumps()[0]


def test_lldb_reads_our_dump(sandbox):
    # LLDB 19 cannot unwind a function that has a cold part, not even in a core that gdb wrote.
    victim = build_program(sandbox.directory / "victim", "victim.c",
                           "-fno-reorder-blocks-and-partition")
    sandbox.crash(victim, "threads", 3)
    output = sandbox.run(llvm_tool("lldb"), "-x", "-b", victim, "-c", sandbox.dumps()[0],
                         "-o", "bt all", "-o", "image list").stdout
    stacks = [re.findall(r"frame #\d+: \w+ victim`(\w+)", thread)
              for thread in output.split("(lldb) bt all")[1].split("thread #")[1:]]
    assert "stop reason = signal SIGSEGV" in output and "libc.so.6" in output.split("image list")[1]
    assert stacks == [["fault", "do_threads", "middle", "outer", "main", "_start"], ["idler"],
                      ["idler"]]


def test_breakpad_reads_our_dump(sandbox, victim, threaded_dump):
    modules = {module["path"] for module in sandbox.show()["modules"]}
    for path in [victim, *(path for path in modules if "/libc.so" in path)]:
        symbols = sandbox.run(BREAKPAD / "dump_syms", path).stdout
        _, _, _, identifier, name = symbols.split("\n", 1)[0].split()
        folder = sandbox.directory / "symbols" / name / identifier
        folder.mkdir(parents=True)
        (folder / f"{name}.sym").write_text(symbols)
    output = sandbox.run(BREAKPAD / "minidump_stackwalk", "-m", threaded_dump, "symbols").stdout
    rows = [line.split("|") for line in output.splitlines()]
    assert ["Crash", "SIGSEGV /SEGV_MAPERR", "0x0", "0"] in rows
    assert sum(row[0] == "Module" for row in rows) == len(modules)
    stacks = [[row[3] for row in rows if row[0] == thread and row[2] == "victim"]
              for thread in "012"]
    assert stacks[0][:5] == ["fault", "do_threads", "middle", "outer", "main"]
    assert [stack[0] for stack in stacks[1:]] == ["idler", "idler"]


@pytest.mark.parametrize("operand, cause", [
    ("cut.dmp", "cut off"), ("empty.dmp", "is empty"), ("/etc/passwd", "not a minidump"),
    ("/bin/ls", "not a core"), ("/tmp", "directory"), ("/no/such", "No such file"),
    ("fffffffff", "no report"), ("\x1b[2J", "\\x1b[2J")])
@pytest.mark.parametrize("command", [["show"], ["pack", "-o", "out.zip"]])
def test_bad_input_gets_one_line(sandbox, threaded_dump, command, operand, cause):
    (sandbox.directory / "cut.dmp").write_bytes(threaded_dump.read_bytes()[:1000])
    (sandbox.directory / "empty.dmp").touch()
    result = sandbox.faultline(*command, operand, status=1)
    [line] = result.stderr.splitlines()
    assert cause in line and result.stdout == ""
    assert not (sandbox.directory / "out.zip").exists()


def test_a_dead_server_loses_nothing(sandbox, threaded_dump):
    result = sandbox.faultline("upload", "--url", "http://127.0.0.1:1/", status=1)
    [line] = result.stderr.splitlines()
    assert "127.0.0.1" in line and [entry["state"] for entry in sandbox.list()] == ["pending"]


def test_the_examples(sandbox, serve):
    collector = serve()
    examples = BUILD / "examples"
    assert "account->balance" in sandbox.run(examples / "crash").stderr
    assert "deposit" in sandbox.run(examples / "read_reports").stdout
    assert " sent: " in sandbox.run(examples / "upload_reports", collector.url).stdout


def test_the_demo(sandbox):
    result = sandbox.run(SOURCE / "scripts" / "demo", env={"FAULTLINE_BUILD": BUILD})
    assert result.returncode == 0, result.stderr
    assert "bank" in result.stdout.split("$ faultline list --dir")[1]
