"""Generated code is named from the perf maps that real runtimes write."""

import os
import subprocess
import zipfile
from pathlib import Path

import pytest

from harness import PRELOAD, TOOLS, build_program, crashed_thread, functions


def crash_with_map(sandbox, *command, prepare=lambda pid, line: None):
    """The command prints a line, and crashes at the end of its input."""
    environment = sandbox.environment_with({"LD_PRELOAD": PRELOAD})
    with subprocess.Popen(command, env=environment, cwd=sandbox.directory, text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as process:
        try:
            prepare(process.pid, process.stdout.readline())
            _, stderr = process.communicate(timeout=60)
        finally:
            process.kill()
            map_path(process.pid).unlink(missing_ok=True)
    return crashed_thread(sandbox.only_report()), stderr


def map_path(pid):
    return Path(f"/tmp/perf-{pid}.map")


def generated(thread):
    return [frame["function"] for frame in thread["frames"] if frame.get("jit")]


@pytest.fixture(scope="module")
def jit(tmp_path_factory):
    return build_program(tmp_path_factory.mktemp("jit") / "jit", "generated_code.c")


DOTNET = "void [App] App.Program::Run(int32)[OptimizedTier1]"
FILLER = "1000 10 filler of some length\n" * 9000


@pytest.mark.parametrize("text, name", [
    ("{0:016X} 20 " + DOTNET + "\n", DOTNET),
    ("0x{0:016x} 0x0000000000000020 crlf\r\n\r\n", "crlf"),
    ("{0:x} 1000 old\n{0:x} 20 new\n{0:x} 0 empty\n{1:x} 20 next\nnonsense\n", "new"),
    ("{0:x} 20 far back\n" + FILLER + "x" * 200000 + "\n" + FILLER, "far back"),
    ("{0:x} 20 split in two\n" + "#" * (65536 - 6), "split in two"),
    ("{0:x} 20 \033[2Jé", "\\x1b[2Jé"),
    ("{1:x} 20 elsewhere\n", None),
], ids=["dotnet", "crlf", "reused", "large", "split", "control", "absent"])
def test_formats(sandbox, jit, text, name):
    def write(pid, line):
        map_path(pid).write_text(text.format(int(line, 16), int(line, 16) + 0x20))
    thread, stderr = crash_with_map(sandbox, jit, prepare=write)
    assert generated(thread) == [name]
    assert (name or "<jit code>") in stderr


@pytest.mark.parametrize("flaw", ["another user's", "stale", "link", "fifo"])
def test_a_map_that_is_not_this_processs_is_ignored(sandbox, jit, flaw):
    if flaw == "another user's" and os.geteuid() != 0:
        pytest.skip("giving a file away needs root")

    def write(pid, line):
        path = sandbox.directory / "target" if flaw in ("link", "fifo") else map_path(pid)
        path.write_text(f"{line.strip()} 20 planted\n")
        {"another user's": lambda: os.chown(path, 12345, 12345),
         "stale": lambda: os.utime(path, (0, path.stat().st_mtime - 600)),
         "link": lambda: map_path(pid).symlink_to(path),
         "fifo": lambda: os.mkfifo(map_path(pid))}[flaw]()
    thread, _ = crash_with_map(sandbox, jit, prepare=write)
    assert generated(thread) == [None]


def test_frames_only_leaves_out_a_regular_expressions_pattern(sandbox, jit):
    def write(pid, line):
        map_path(pid).write_text(f"{line.strip()} 20 RegExp:hush+x\n")
    thread, _ = crash_with_map(sandbox, jit, prepare=write)
    assert generated(thread) == ["RegExp:hush+x"]
    sandbox.faultline("pack", "latest", "--frames-only", "-o", "crash.zip")
    with zipfile.ZipFile(sandbox.directory / "crash.zip") as bundle:
        assert not [name for name in bundle.namelist() if b"hush" in bundle.read(name)]
    assert generated(crashed_thread(sandbox.show("crash.zip"))) == ["RegExp"]


def test_node(sandbox):
    script = ("function checkout() { process.abort() } function order() { checkout() }"
              "require('fs').writeSync(1, '\\n'); order()")
    thread, _ = crash_with_map(sandbox, "node", "--perf-basic-prof",
                               "--interpreted-frames-native-stack", "-e", script)
    assert [name.split()[0].split("~")[-1] for name in generated(thread)[:2]] == ["checkout",
                                                                                  "order"]


@pytest.mark.skipif(not (TOOLS / "recent").exists(), reason="Python 3.13 needs micromamba")
def test_python(sandbox):
    script = "import os\ndef checkout(): os.abort()\nprint(flush=True); checkout()"
    thread, _ = crash_with_map(sandbox, TOOLS / "recent/bin/python3", "-Xperf", "-c", script)
    assert generated(thread)[0] == "py::checkout:<string>"


def test_jvm(sandbox):
    (sandbox.directory / "Shop.java").write_text("""
        public class Shop {
            static void checkout() throws Exception {
                System.out.println();
                System.in.read();
                abort();
            }
            static native void abort();
            public static void main(String[] words) throws Exception {
                System.load(words[0]);
                checkout();
            }
        }""")
    source = sandbox.directory / "abort.c"
    source.write_text("#include <stdlib.h>\nvoid Java_Shop_abort(void) { abort(); }")
    library = build_program(sandbox.directory / "libabort.so", source, "-shared", "-fPIC")
    assert sandbox.run("javac", "Shop.java").returncode == 0
    thread, _ = crash_with_map(
        sandbox, "java", "-Xcomp", "-XX:TieredStopAtLevel=1", "-XX:+PreserveFramePointer",
        "-XX:CompileCommand=quiet", "-XX:CompileCommand=compileonly,Shop::checkout",
        "-XX:CompileCommand=compileonly,Shop::abort", "Shop",
        library, prepare=lambda pid, _: sandbox.run("jcmd", pid, "Compiler.perfmap"))
    assert "void Shop.checkout()" in functions(thread)
