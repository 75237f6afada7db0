"""The last message of each real logging library and runtime is in the report and its diagnosis."""

import signal
import subprocess
import zipfile

import pytest

from harness import BUILD, FAULTLINE, LINK_FAULTLINE, SOURCE, TOOLS, build_program

RECENT = TOOLS / "recent"
USE_RECENT = [f"-I{RECENT}/include", f"-L{RECENT}/lib", f"-Wl,-rpath,{RECENT}/lib"]
needs_recent = pytest.mark.skipif(not RECENT.exists(), reason="recent libraries need micromamba")


def build(factory, source, *flags):
    compiler = "g++" if source.endswith(".cc") else "gcc"
    return build_program(factory.mktemp("messages") / "shop", f"handler/messages/{source}", "-g0",
                         "-O1", *flags, compiler=compiler)


def flags_of(*packages):
    return subprocess.check_output(["pkg-config", "--cflags", "--libs", *packages],
                                   text=True).split()


def check(sandbox, command, kind, ending, **options):
    """Returns the report. An `ending` of None means that there must be no message."""
    result = sandbox.run(FAULTLINE, "run", "--", *command, **options)
    report = sandbox.show()
    assert report["diagnosis"]["kind"] == kind
    assert report["diagnosis"]["message"] in result.stderr
    if ending is None:
        assert report["abort_message"] is None
    else:
        assert report["abort_message"].endswith(ending)
        assert report["diagnosis"]["message"].endswith(ending)
    return report


@pytest.fixture(scope="module", params=[
    pytest.param(["-lglog"], id="glog"),
    pytest.param([*USE_RECENT, "-lglog"], id="recent-glog", marks=needs_recent),
    pytest.param([*USE_RECENT, "-DABSEIL", "-labsl_log_internal_message",
                  "-labsl_log_internal_check_op", "-labsl_log_internal_nullguard"],
                 id="abseil", marks=needs_recent),
])
def google(request, tmp_path_factory):
    return build(tmp_path_factory, "google.cc", *request.param)


def test_glog_and_abseil(sandbox, google):
    failed = 'Check failed: way != "check" || number < 0 order '
    reports = [check(sandbox, [google, "check", number], "failed-assertion", f"{failed}{number}")
               for number in (1, 2)]
    assert reports[0]["abort_message"].startswith("google.cc:")
    assert reports[0]["signature"] == reports[1]["signature"]
    other = check(sandbox, [google, "equal", 5], "failed-assertion", "== 0 (5 vs. 0) orders")
    assert other["signature"] != reports[0]["signature"]
    check(sandbox, [google, "fatal", 5], "abort", "] corrupted index 5")
    check(sandbox, [google, "abort", 5], "abort", None)


def test_abseils_own_checks(sandbox, tmp_path_factory):
    program = build(tmp_path_factory, "abseil_raw.cc", *flags_of("absl_statusor"))
    check(sandbox, [program, "check"], "failed-assertion", "failed: wrong way")
    check(sandbox, [program, "status"], "abort", "NOT_FOUND: no such order")
    check(sandbox, [program, "abort"], "abort", None)


@pytest.fixture(scope="module")
def glib(tmp_path_factory):
    return build(tmp_path_factory, "glib.c", *flags_of("glib-2.0"))


@pytest.mark.parametrize("folder", [None, pytest.param(RECENT / "lib", marks=needs_recent)],
                         ids=["debian", "recent"])
@pytest.mark.parametrize("way, kind, ending", [
    ("assertion", "failed-assertion", "assertion failed: (zero == 7)"),
    ("comparison", "failed-assertion", "(0 == 3)"),
    ("precondition", "failed-assertion", "assertion 'zero > 0' failed"),
    ("error_message", "abort", "disk 0 is full"),
    ("structured", "abort", "disk 0 is full"),
    ("own_handler", "abort", "disk 0 is full"),
    ("inside_glib", "abort", f"failed to allocate {2 ** 63 - 1} bytes"),
    ("plain_abort", "abort", None),
])
def test_glib(sandbox, glib, folder, way, kind, ending):
    check(sandbox, [glib, way, 3], kind, ending, env={"LD_LIBRARY_PATH": folder})


@pytest.mark.parametrize("version", [5, 6])
def test_qt(sandbox, tmp_path_factory, version):
    program = build(tmp_path_factory, "qt.cc", f"-l:libQt{version}Core.so.{version}")
    check(sandbox, [program, "assert"], "failed-assertion", '"i < size()" in file list.h, line 7')
    check(sandbox, [program, "abort"], "abort", None)
    for way in "fatal", "chained":
        check(sandbox, [program, way], "abort", "no café 🍰")
        assert sandbox.crash(program, way).stderr.startswith(sandbox.run(program, way).stderr)


def test_a_qt_4_handler_is_still_called(sandbox, tmp_path_factory):
    program = build(tmp_path_factory, "qt.cc", "-DOLD_HANDLER", "-l:libQt5Core.so.5")
    assert sandbox.crash(program, "fatal").stderr.startswith("old: not fatal\nold: no caf")


@pytest.fixture(scope="module")
def setter(tmp_path_factory):
    return build(tmp_path_factory, "set_message.c", *LINK_FAULTLINE)


@pytest.mark.parametrize("arguments, kind, ending", [
    (["in_signal_handler", "out of stock"], "abort", "out of stock"),
    (["in_another_thread", "out of stock"], "abort", "out of stock"),
    (["in_signal_handler", "x" * 1022 + "yz"], "abort", "xy"),
    (["cleared"], "abort", None),
    (["then_assertion"], "failed-assertion", "`zero == 1' failed."),
], ids=["handler", "thread", "long", "cleared", "libc-wins"])
def test_a_message_that_the_program_sets(sandbox, setter, arguments, kind, ending):
    check(sandbox, [setter, *arguments], kind, ending)


def test_a_message_does_not_hide_a_fault(sandbox, setter):
    assert "fatal message was: before init" in sandbox.run(setter, "then_fault").stderr
    report = sandbox.show()
    assert report["diagnosis"]["kind"] == "null-dereference"
    assert report["abort_message"] == "before init"


def test_a_message_stays_text(sandbox, setter):
    result = sandbox.run(setter, "in_signal_handler", "two\nlines \033[2J")
    assert "aborted: two lines \\x1b[2J" in result.stderr and "\033" not in result.stderr


def test_frames_only_leaves_the_message_out(sandbox, setter):
    sandbox.run(setter, "in_signal_handler", "db.cc:1] Check failed: hush == 1 hush")
    whole = sandbox.show()
    sandbox.faultline("pack", "latest", "--frames-only", "-o", "crash.zip")
    with zipfile.ZipFile(sandbox.directory / "crash.zip") as bundle:
        assert not [name for name in bundle.namelist() if b"hush" in bundle.read(name)]
    reduced = sandbox.show("crash.zip")
    assert reduced["abort_message"] is None
    assert reduced["diagnosis"]["kind"] == "failed-assertion"
    assert reduced["signature"] == whole["signature"]


def test_the_rust_example(sandbox):
    program = sandbox.directory / "panic_hook"
    sandbox.run("/usr/bin/rustc", "-g", "-Dwarnings", "-Cpanic=abort", "-o", program,
                SOURCE / "examples/panic_hook.rs", f"-L{BUILD}/lib",
                f"-Clink-arg=-Wl,-rpath,{BUILD}/lib", check=True)
    result = sandbox.run(program)
    assert result.returncode == -signal.SIGABRT
    assert result.stderr.lstrip("\n").startswith("thread 'main'")
    report = sandbox.only_report()
    assert report["diagnosis"]["kind"] == "panic"
    for text in report["abort_message"], report["diagnosis"]["message"]:
        assert "the len is 2 but the index is 7" in text
