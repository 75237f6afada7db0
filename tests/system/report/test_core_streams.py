"""`faultline import -`: cores from a pipe, and from the kernel's core_pattern."""

import os
import shutil
import signal
import stat
import struct
import subprocess
import tempfile
from pathlib import Path

import pytest

from cores import ARGUMENT, IA64, gdb_core, kernel_core, stacks
from corpus import assert_true_chain, list_scenarios
from harness import BUILD, FAULTLINE, Sandbox, crashed_thread, functions

UPLOADER = BUILD / "libexec/faultline/faultline-upload"
NOBODY = 65534
AT_SECURE, AT_RANDOM = 23, 25
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act for another user")


def pipe(sandbox, data, *options, status=0):
    result = sandbox.faultline("import", *options, "-", input=data, text=False, errors=None,
                               status=status)
    return result.stderr.decode() if status else result.stdout.decode().strip()


def compress(tool, data):
    return subprocess.run([tool, "-1"], input=data, capture_output=True, check=True).stdout


def assert_same_as_the_file(sandbox, core, *options):
    piped, whole = sandbox.show("latest", *options), sandbox.show(core, *options)
    assert stacks(piped) == stacks(whole)
    for key in "id", "signal", "diagnosis", "signature", "abort_message", "modules":
        assert piped[key] == whole[key], key


@pytest.fixture(scope="module")
def core(victim, tmp_path_factory):
    return kernel_core(Sandbox(tmp_path_factory.mktemp("core")), victim, "threads", ARGUMENT)


@pytest.mark.parametrize("make_core, name", [
    *((kernel_core, name) for name in ["abort", "vdso", "in-signal", "jit", "overflow",
                                       "overflow-thread", "call-null", "threads"]),
    (gdb_core, "threads"), (gdb_core, "abort")])
def test_a_pipe_gives_what_the_file_gives(sandbox, victim, make_core, name):
    core = make_core(sandbox, victim, name, *["3"] * (name == "threads"))
    pipe(sandbox, core.read_bytes())
    assert_true_chain(sandbox.show(), list_scenarios(victim)[name])
    assert_same_as_the_file(sandbox, core)


def test_the_abort_message_is_found(sandbox, causes):
    pipe(sandbox, kernel_core(sandbox, causes, "canary").read_bytes())
    assert "stack smashing detected" in sandbox.show()["abort_message"]


def test_another_cpu(sandbox):
    options = ["--symbols", IA64 / "chain"]
    pipe(sandbox, (IA64 / "chain.core").read_bytes(), *options)
    assert_same_as_the_file(sandbox, IA64 / "chain.core", *options)


@pytest.mark.parametrize("tool", ["zstd", "xz", "lz4"])
def test_compressed_in_a_pipe_or_a_file(sandbox, core, tool):
    packed = compress(tool, core.read_bytes())
    id = pipe(sandbox, packed)
    assert_same_as_the_file(sandbox, core)

    file = sandbox.directory / f"core.{tool}"
    file.write_bytes(packed)
    os.utime(file, (10**9, 10**9))
    sandbox.faultline("rm", id)
    sandbox.faultline("import", file)
    assert_same_as_the_file(sandbox, core)
    assert sandbox.show()["time"].startswith("2001-09-09")

    damaged = packed[:len(packed) // 2] + b"\x55" * 64 + packed[len(packed) // 2 + 64:]
    assert "cannot decompress standard input" in pipe(sandbox, damaged, status=1)


def test_secrets_stay_out_unless_they_are_asked_for(sandbox, core):
    pipe(sandbox, core.read_bytes(), "--environment", "--command-line", "--dir=asked")
    report = sandbox.show("latest", "--dir=asked")
    assert report["environment"]["TOKEN"] == "hush-environment"
    assert report["command_line"][-1] == ARGUMENT
    pipe(sandbox, core.read_bytes())
    assert not any(b"hush-" in file.read_bytes() for file in sandbox.dumps()[0].parent.iterdir())


@pytest.mark.parametrize("tool", [None, "zstd"])
def test_cut_off(sandbox, core, tool):
    data = compress(tool, core.read_bytes()) if tool else core.read_bytes()
    pipe(sandbox, data[:len(data) * 3 // 4])
    report = sandbox.show()
    assert functions(crashed_thread(report))[0] == "fault"
    assert any("cut off" in sentence for sentence in report["omissions"])


def test_code_is_not_called_generated_when_the_list_of_files_is_cut_off(sandbox, core):
    data = core.read_bytes()
    pipe(sandbox, data[:data.index(b"ELIFCORE")])
    assert sandbox.list()[0]["top_frame"].startswith("0x")


def test_what_is_no_core_is_refused(sandbox, core, victim):
    for data, words in [(b"", "is empty"), (b"MDMP" * 99, "not a core"),
                        (victim.read_bytes(), "not a core"), (core.read_bytes()[:40], "cut off"),
                        (core.read_bytes()[:1000], "cut off before its threads")]:
        [line] = pipe(sandbox, data, status=1).splitlines()
        assert words in line
    assert sandbox.dumps() == []


def test_more_program_headers_than_the_elf_header_can_count(sandbox, core):
    data = bytearray(core.read_bytes())
    struct.pack_into("<H", data, 56, 0xffff)
    pipe(sandbox, data)
    assert_same_as_the_file(sandbox, core)


def test_a_large_core_takes_little_memory_and_no_disk(sandbox, core):
    """The last segment, [vsyscall] or else the stack, is moved 1 GiB further into the core."""
    data = bytearray(core.read_bytes())
    headers = range(64, 64 + 56 * struct.unpack_from("<H", data, 56)[0], 56)
    offset, header = max((struct.unpack_from("<Q", data, at + 8)[0], at) for at in headers
                         if struct.unpack_from("<Q", data, at + 32)[0])
    struct.pack_into("<Q", data, header + 8, offset + 2**30)
    large = sandbox.directory / "large"
    with large.open("wb") as file:
        file.write(data[:offset])
        file.seek(offset + 2**30)
        file.write(data[offset:])
    with large.open() as file:
        result = sandbox.run("prlimit", f"--data={128 << 20}", f"--fsize={16 << 20}", FAULTLINE,
                             "import", "-", stdin=file)
    assert result.returncode == 0, result.stderr
    assert_same_as_the_file(sandbox, core)


@pytest.fixture
def public():
    """A sandbox that every user can enter."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Sandbox(Path(folder))


def as_the_kernel(sandbox, data, *options, mode=1, status=0):
    return pipe(sandbox, data, "--dir", sandbox.store, f"--pid={os.getpid()}", f"--uid={NOBODY}",
                f"--gid={NOBODY}", f"--dump-mode={mode}", *options, status=status)


def owners(folder):
    return {(path.stat().st_uid, stat.S_IMODE(path.stat().st_mode) & 0o077)
            for path in [folder, *folder.rglob("*")]}


@needs_root
def test_a_report_belongs_to_its_user_and_uses_that_users_rights(public, victim):
    program = Path(shutil.copy(victim, public.directory))
    data = kernel_core(public, program, "null").read_bytes()
    id = as_the_kernel(public, data, "--time=1000000000", f"--signal={signal.SIGSEGV.value}")
    assert [path.name for path in public.store.iterdir()] == [str(NOBODY)]
    assert owners(public.store / str(NOBODY)) == {(NOBODY, 0)}
    [entry] = public.list()
    assert (entry["id"], entry["top_frame"]) == (id, "fault")
    assert entry["time"] == "2001-09-09T01:46:40.000Z"

    public.faultline("rm", id)
    program.chmod(0o700)
    as_the_kernel(public, data)
    assert public.list()[0]["top_frame"].startswith("victim+0x")


@needs_root
@pytest.mark.parametrize("wrapper, sent", [([], 1), ([FAULTLINE, "run", "--dir", "its-own"], 0)])
def test_a_report_is_sent_only_on_request_and_a_second_one_only_with_consent(public, victim, server,
                                                                             wrapper, sent):
    as_the_kernel(public, kernel_core(public, *wrapper, victim, "null").read_bytes(), mode=2)
    [dump] = public.dumps()
    public.run(UPLOADER, "--automatic", "--dir", dump.parent, env={"FAULTLINE_URL": server.url},
               check=True)
    assert not server.requests
    public.run(FAULTLINE, "upload", "--url", server.url, "--dir", dump.parent)
    assert len(server.requests) == sent


@needs_root
@pytest.mark.parametrize("mode, is_secure", [(0, False), (2, False), (1, True)])
def test_a_privileged_programs_report_is_roots(public, core, mode, is_secure):
    entry = struct.pack("<3Q", AT_SECURE, 0, AT_RANDOM)
    assert entry in core.read_bytes()
    data = core.read_bytes().replace(entry, struct.pack("<3Q", AT_SECURE, is_secure, AT_RANDOM), 1)
    as_the_kernel(public, data, mode=mode)
    assert [path.name for path in public.store.iterdir()] == ["0"]
    assert owners(public.store / "0") == {(0, 0)} and len(public.dumps()) == 1


@needs_root
def test_a_shared_folder_that_others_can_write_is_refused(public, core):
    public.store.mkdir()
    public.store.chmod(0o1777)
    assert "no other user may write" in as_the_kernel(public, core.read_bytes(), status=1)
    assert list(public.store.iterdir()) == []


@needs_root
def test_the_quota_holds(public, core):
    as_the_kernel(public, core.read_bytes())
    [dump] = public.dumps()
    for number in range(250):
        shutil.copy(dump, dump.with_name(f"{number:032x}.dmp"))
    dump.unlink()
    dump.with_name("ledger").unlink()
    as_the_kernel(public, core.read_bytes())
    assert dump.exists() and len(public.dumps()) <= 200


def test_the_kernels_options_go_together(sandbox):
    assert "go together" in pipe(sandbox, b"", "--uid=1", status=2)
