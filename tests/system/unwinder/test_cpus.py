"""Crashes on the other CPUs, under qemu-user, and with musl and static linking, read here."""

import re
import resource
import shutil
import struct
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from corpus import NAMES, OWN_FUNCTIONS, assert_true_chain, list_scenarios, own_frames
from harness import (BREAKPAD, BUILD, SOURCE, TOOLS, build_program, crashed_thread, functions,
                     llvm_tool, printed_frames)

# qemu-user refuses seccomp filters and has no vDSO, and the limit on memory would be its own.
# It announces a crash on stderr itself. Only x86 traps on a division by zero.
NOT_EMULATED = {"no-ptrace", "no-fork", "vdso", "no-memory", "stuck-stderr", "broken-stderr",
                "divide"}
# These two depend on the checks in glibc's allocator.
NOT_WITH_MUSL = {"heap-corrupt", "double-free"}
# The empty jail leaves no store to write to, and only root may enter it.
NOWHERE = {"ok", "chroot"}
# An overflow of this much fits into a report, so that no walk depends on the machine's load.
STACK_SIZE = 256 * 1024
PRINT = {"FAULTLINE_PRINT": "1"}


@dataclass(frozen=True)
class Target:
    toolchain: str  # in cmake/toolchains; empty for this machine's own build
    triplet: str
    left_out: set
    sysroot: str = ""  # with libunwind
    static: bool = False
    flags: tuple = ()  # for its programs

    @property
    def cpu(self):
        if not self.is_emulated:
            return "x86_64"
        return "arm" if self.toolchain == "armhf" else self.toolchain

    @property
    def is_emulated(self):
        return not self.triplet.startswith("x86_64")


AARCH64 = Target("aarch64", "aarch64-linux-gnu", NOT_EMULATED, "arm64")
ARM = Target("armhf", "arm-linux-gnueabihf", NOT_EMULATED - {"divide"})
MUSL = Target("musl", "x86_64-linux-musl", NOT_WITH_MUSL)
TARGETS = {
    "aarch64": AARCH64,
    "thumb": ARM,
    "a32": replace(ARM, flags=("-marm", "-funwind-tables")),
    "ppc": Target("ppc", "powerpc-linux-gnu", NOT_EMULATED),
    "ppc64": Target("ppc64", "powerpc64-linux-gnu", NOT_EMULATED),
    "ppc64le": Target("ppc64le", "powerpc64le-linux-gnu", NOT_EMULATED, "ppc64el"),
    "riscv64": Target("riscv64", "riscv64-linux-gnu", NOT_EMULATED),
    "musl": MUSL,
    "musl-static": replace(MUSL, static=True),
    "glibc-static": Target("", "x86_64-linux-gnu", set(), static=True),
}
EMULATED = [name for name, target in TARGETS.items() if target.is_emulated]


def build_library(target):
    """Builds beside the host's build, so that a second run builds only what has changed."""
    if not target.toolchain:
        return BUILD
    build = BUILD / "cross" / target.toolchain
    if not (build / "build.ninja").exists():
        sysroot = [f"-DFAULTLINE_SYSROOT={TOOLS}/sysroots/{target.sysroot}"] * bool(target.sysroot)
        subprocess.run(["cmake", "-S", SOURCE, "-B", build, "-GNinja", "-DFAULTLINE_WERROR=ON",
                        f"--toolchain={SOURCE}/cmake/toolchains/{target.toolchain}.cmake",
                        "-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_C_FLAGS_RELEASE=-O2", *sysroot],
                       check=True)
    subprocess.run(["ninja", "-C", build, "faultline-preload", "faultline-static"],
                   check=True)
    return build


class Machine:
    """A target with its library built, on which programs can be built and crashed."""

    def __init__(self, target, directory):
        self.target = target
        self.directory = directory
        self.libraries = build_library(target) / "lib"
        self.root = Path("/usr") / target.triplet
        self.symbol_options = ["--symbols", self.root / "lib"] if target.is_emulated else []
        self.victim = self.build("victim", "victim.c")

    def build(self, name, *arguments, linked=False):
        # musl comes without the kernel's headers, which victim.c needs for seccomp.
        flags = ["-w", "-idirafter", "/usr/include", "-idirafter", "/usr/include/x86_64-linux-gnu"]
        flags += self.target.flags
        if self.target.static:
            flags += ["-static", "start_handler.c"]
        if self.target.static or linked:
            flags += [f"-I{SOURCE}/include", self.libraries / "libfaultline.a"]
        return build_program(self.directory / name, *arguments, "-Wl,--build-id", *flags,
                             compiler=f"{self.target.triplet}-gcc")

    def run(self, sandbox, *command, libunwind=True, preload=True, env=None):
        variables = {"FAULTLINE_PRINT": "0", **(env or {})}
        if preload and not self.target.static:
            variables["LD_PRELOAD"] = self.libraries / "libfaultline-preload.so"
        if not self.target.is_emulated:
            settings = ["%s=%s" % pair for pair in variables.items()]
            return sandbox.run("prlimit", f"--stack={STACK_SIZE}", "env", *settings, *command)
        if self.target.sysroot and libunwind:
            root = TOOLS / "sysroots" / self.target.sysroot
            variables["LD_LIBRARY_PATH"] = ":".join(
                f"{root}/{folder}/{self.target.triplet}" for folder in ("lib", "usr/lib"))
        settings = [word for pair in variables.items() for word in ("-E", "%s=%s" % pair)]
        return sandbox.run(f"qemu-{self.target.cpu}", "-L", self.root, "-s", STACK_SIZE,
                           *settings, *command)


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    made = {}

    def machine(name):
        if name not in made:
            made[name] = Machine(TARGETS[name], tmp_path_factory.mktemp(name))
        return made[name]
    return machine


@pytest.fixture(scope="module")
def scenarios(victim):
    return list_scenarios(victim)


@pytest.fixture(autouse=True)
def no_core_files():
    limits = resource.getrlimit(resource.RLIMIT_CORE)
    resource.setrlimit(resource.RLIMIT_CORE, (0, limits[1]))
    yield
    resource.setrlimit(resource.RLIMIT_CORE, limits)


@pytest.mark.parametrize("target, name", [
    (target, name) for target in TARGETS for name in NAMES
    if name not in TARGETS[target].left_out | NOWHERE])
def test_scenario_gives_the_true_chain(sandbox, machines, scenarios, target, name):
    machine, scenario = machines(target), scenarios[name]
    assert machine.run(sandbox, machine.victim, name, 8).returncode == -scenario.signal
    report = sandbox.show("latest", *machine.symbol_options)
    assert report["cpu"] == machine.target.cpu
    if name == "bad-sp":  # the link register and the frame pointer may still tell some callers
        found = own_frames(crashed_thread(report))
        assert found == ["do_bad_sp", "middle", "outer", "main"][:max(len(found), 1)]
        return
    assert_true_chain(report, scenario)
    assert crashed_thread(report)["stop_reason"] == "end-of-stack"
    if name == "threads":
        others = [thread for thread in report["threads"] if not thread["crashed"]]
        assert [(own_frames(thread), thread["stop_reason"]) for thread in others] == \
            [(["idler"], "end-of-stack")] * 7


def machine_pcs(report):
    return [int(frame["pc"], 16) for frame in crashed_thread(report)["frames"]
            if not frame["inlined"]]


@pytest.mark.parametrize("target", TARGETS)
def test_the_reporter_beside_the_program_is_started(sandbox, machines, target):
    machine = machines(target)
    reporter = sandbox.directory / "faultline-reporter"
    reporter.write_text("#!/bin/sh\nhead -c 4 /proc/self/fd/3 >&2; echo >&4\n")
    reporter.chmod(0o755)
    program = shutil.copy(machine.victim, sandbox.directory)
    assert machine.run(sandbox, program, "null", env=PRINT).stderr.startswith(("MDMP", "PMDM"))


@pytest.mark.parametrize("target", ["aarch64", "ppc64le"])
@pytest.mark.parametrize("name", ["null", "abort", "in-signal"])
def test_handler_walks_by_cfi_with_libunwind(sandbox, machines, target, name):
    machine = machines(target)
    frames = printed_frames(machine.run(sandbox, machine.victim, name, env=PRINT))
    assert {trust for _, _, trust in frames[1:]} <= {"cfi", "interrupted"}
    assert [pc for pc, _, _ in frames] == machine_pcs(sandbox.show())


@pytest.mark.parametrize("target", EMULATED)
@pytest.mark.parametrize("name", ["null", "assert", "in-signal", "no-cfi", "illegal", "breakpoint"])
def test_handler_walks_without_cfi(sandbox, machines, scenarios, target, name):
    machine = machines(target)
    frames = printed_frames(machine.run(sandbox, machine.victim, name, libunwind=False, env=PRINT))
    assert [function for _, function, _ in frames if function in OWN_FUNCTIONS] == \
        scenarios[name].frames
    assert [pc for pc, _, _ in frames] == machine_pcs(sandbox.show())


@pytest.mark.parametrize("target", EMULATED)
def test_program_without_cfi_or_frame_pointers(sandbox, machines, scenarios, target):
    machine = machines(target)
    program = machine.build("bare", "victim.c", "-g0", "-fno-asynchronous-unwind-tables",
                            "-fno-unwind-tables", "-fomit-frame-pointer")
    for name in "null", "callback", "overflow-thread", "at-exit":
        machine.run(sandbox, program, name)
        assert_true_chain(sandbox.show(), scenarios[name])


@pytest.mark.parametrize("target", ["aarch64", "thumb"])
def test_an_interpreter_without_cfi(sandbox, machines, target):
    machine = machines(target)
    program = machine.build("interpreter", "interpreter.c", "-g0", "-fno-unwind-tables",
                            "-fno-asynchronous-unwind-tables", "-fno-reorder-blocks")
    frames = printed_frames(machine.run(sandbox, program, env=PRINT))
    assert [name for _, name, _ in frames][:4] == ["interpret", "main", "", "__libc_start_main"]
    assert len(frames) == 5


@pytest.mark.parametrize("target", ["thumb", "a32"])
def test_a_landing_pad_has_its_functions_caller(sandbox, machines, target):
    machine = machines(target)
    program = machine.build("landing_pad", "landing_pad.c", "-g0", "-fexceptions")
    frames = printed_frames(machine.run(sandbox, program, env=PRINT))
    assert [name for _, name, _ in frames][:3] == ["clean_up", "guarded", "main"]


@pytest.mark.parametrize("target", TARGETS)
def test_healthy_program_uses_threads_and_reports_without_crashing(sandbox, machines, target):
    machine = machines(target)
    program = machine.build("portable_api", "portable_api.c", linked=True)
    result = machine.run(sandbox, program, preload=False)
    assert result.returncode == 0, result.stderr
    assert "ask_for_report main" in " ".join(map(str, functions(crashed_thread(sandbox.show()))))


def test_authenticated_return_addresses(sandbox, machines, scenarios):
    machine = machines("aarch64")
    program = machine.build("signed", "victim.c", "-mbranch-protection=pac-ret+leaf")
    for libunwind in True, False:
        frames = printed_frames(machine.run(sandbox, program, "callback", libunwind=libunwind,
                                            env=PRINT))
        assert_true_chain(sandbox.show(), scenarios["callback"])
        assert [pc for pc, _, _ in frames] == machine_pcs(sandbox.show())


@pytest.fixture(scope="module")
def aarch64_causes(machines):
    return machines("aarch64").build("causes", "aarch64_causes.c")


AARCH64_CAUSES = [
    ("tag_now", "memory-tag-mismatch", "mismatch (address 0x"),
    ("tag_later", "memory-tag-mismatch", "asynchronously"),
    ("no_landing_pad", "bad-call", "(BTI)"),
    ("undefined_after_landing_pad", "illegal-instruction", "cannot run"),
    ("forged_return", "stack-smashing", "failed pointer authentication"),
    ("wild_return 0x41414141000", "stack-smashing", "overwritten return address (0x41414141000)"),
    ("wild_return 0x4141414141414141", "stack-smashing", "overwritten return address"),
    ("null_far", "null-dereference", f"write through a null pointer (address {400000:#x})"),
    ("null_member", "null-dereference", "read through a null pointer (address 0x18)"),
    ("wild_read", "unmapped-address", "read from unmapped memory (address 0x41414141000)"),
]
ARM_CAUSES = [
    ("wild_return", "stack-smashing", "overwritten return address (0x1414140)"),
    ("wild_call", "bad-call", "to 0x1414140"),
    ("null_far", "null-dereference", f"write through a null pointer (address {400000:#x})"),
    ("null_pair", "null-dereference", "read through a null pointer (address 0x18)"),
    ("wild_list", "unmapped-address", "write to unmapped memory"),
    ("builtin_trap", "illegal-instruction", "deliberate trap"),
    ("divide", "division-by-zero", "integer division by zero"),
]


@pytest.mark.parametrize("cause, kind, words", AARCH64_CAUSES)
def test_causes_on_aarch64(sandbox, machines, aarch64_causes, cause, kind, words):
    machines("aarch64").run(sandbox, aarch64_causes, *cause.split())
    diagnosis = sandbox.show()["diagnosis"]
    assert diagnosis["kind"] == kind
    assert words in diagnosis["message"]


@pytest.mark.parametrize("target", ["thumb", "a32"])
def test_causes_on_arm(sandbox, machines, target):
    machine = machines(target)
    program = machine.build("causes", "arm_causes.c")
    for cause, kind, words in ARM_CAUSES:
        machine.run(sandbox, program, cause)
        diagnosis = sandbox.show()["diagnosis"]
        assert diagnosis["kind"] == kind and words in diagnosis["message"], (cause, diagnosis)


def test_a_stripped_arm_program_may_have_divided_by_zero(sandbox, machines):
    machine = machines("thumb")
    machine.run(sandbox, machine.build("stripped", "arm_causes.c", "-s"), "divide")
    assert "division by zero also raises SIGFPE" in sandbox.faultline("show").stdout


@pytest.mark.parametrize("target", ["thumb", "a32"])
def test_arm_instructions_are_shown_in_their_own_set(sandbox, machines, target):
    machine = machines(target)
    machine.run(sandbox, machine.victim, "null")
    assert re.search(r"=?> .* str r\d, \[r\d\]", sandbox.faultline("show", "--full").stdout)


@pytest.mark.parametrize("target", ["aarch64", "thumb", "a32"])
def test_lldb_reads_the_stack(sandbox, machines, scenarios, target):
    machine = machines(target)
    machine.run(sandbox, machine.victim, "null")
    trace = sandbox.run(llvm_tool("lldb"), "-x", "-b", machine.victim, "-c", *sandbox.dumps(),
                        "-o", "bt")
    assert "SIGSEGV" in trace.stdout
    assert re.findall(r"frame #\d+: \w+ victim`(\w+)", trace.stdout)[:5] == scenarios["null"].frames


@pytest.mark.parametrize("target, register", [
    ("aarch64", r"(?:pc|iregs\[32\])"), ("ppc", "srr0"), ("ppc64", "srr0"), ("ppc64le", "srr0"),
    ("riscv64", "pc"), ("thumb", r"(?:pc|iregs\[15\])")])
def test_breakpad_reads_the_context(sandbox, machines, target, register):
    machine = machines(target)
    machine.run(sandbox, machine.victim, "null")
    listing = sandbox.run(BREAKPAD / "minidump_dump", *sandbox.dumps()).stdout
    pcs = {int(pc, 16) for pc in re.findall(rf"^ *{register} *= (0x\w+)", listing, re.M)}
    assert pcs == {machine_pcs(sandbox.show())[0]}


@pytest.mark.parametrize("target", ["thumb", "a32"])
def test_an_arm_dump_with_only_the_common_streams(sandbox, machines, scenarios, target):
    """Another tool's dump has no frames, so they all come from the files."""
    machine = machines(target)
    machine.run(sandbox, machine.victim, "in-signal")
    dump = bytearray(sandbox.dumps()[0].read_bytes())
    count, directory = struct.unpack_from("<II", dump, 8)
    for entry in range(directory, directory + 12 * count, 12):
        if dump[entry + 2:entry + 4] in (b"LF", b"yS"):  # our streams and Sentry's
            dump[entry:entry + 4] = bytes(4)
    (sandbox.directory / "foreign.dmp").write_bytes(dump)
    report = sandbox.show("foreign.dmp", *machine.symbol_options)
    assert_true_chain(report, scenarios["in-signal"])
    assert machine_pcs(report) == machine_pcs(sandbox.show("latest", *machine.symbol_options))


@pytest.mark.parametrize("target", ["aarch64", "thumb", "ppc", "ppc64", "ppc64le"])
def test_core_of_each_byte_order_and_word_size(sandbox, machines, target):
    """The emulator's cores name no files, so the program is one whose addresses are fixed."""
    if resource.getrlimit(resource.RLIMIT_CORE)[1] != resource.RLIM_INFINITY:
        pytest.skip("the hard limit on core files forbids one")
    machine = machines(target)
    program = machine.build("fixed", "victim.c", "-static")
    sandbox.run("prlimit", f"--core={1 << 22}", f"qemu-{machine.target.cpu}", "-s", STACK_SIZE,
                program, "null")
    [core] = sandbox.directory.glob("qemu_*.core")
    report = sandbox.show(core)
    assert (report["cpu"], report["signal"]["name"]) == (machine.target.cpu, "SIGSEGV")
    pc = hex(machine_pcs(report)[0])
    names = sandbox.run(f"{machine.target.triplet}-addr2line", "-fe", program, pc).stdout
    assert names.split()[0] == "fault"


@pytest.mark.parametrize("name", EMULATED)
def test_a_programs_handlers_keep_their_stacks_and_masks(sandbox, machines, name):
    machine = machines(name)
    observer = machine.build("observer", "observer.c")
    scenarios = ["onstack_handlers", "handler_switches_contexts", "reads_masks"]
    # On RISC-V qemu 7.2 gives a handler a mask of garbage, with or without Faultline.
    for scenario in scenarios + ["reads_actions"] * (name != "riscv64"):
        bare = machine.run(sandbox, observer, scenario, preload=False)
        watched = machine.run(sandbox, observer, scenario)
        assert (watched.returncode, watched.stdout) == (0, bare.stdout)


def test_a_cpu_that_we_lack_is_refused_at_once(sandbox):
    result = sandbox.run("cmake", "-S", SOURCE, "-B", "build", "-DCMAKE_C_FLAGS=-m32")
    assert result.returncode == 1 and "does not support the CPU" in result.stderr
