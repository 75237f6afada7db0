"""What only a real kernel shows: its signal frames, vDSO, page size, PAC, BTI and MTE."""

import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from corpus import NAMES, OWN_FUNCTIONS, assert_true_chain, list_scenarios
from guest import DEBIAN_12, DEBIAN_13, GUEST_BUILD, Guest, GuestSandbox
from harness import SOURCE, build_program, crashed_thread, printed_frames
from test_cpus import AARCH64_CAUSES, ARM_CAUSES, machine_pcs
from test_signal_model import (  # noqa: F401
    test_a_crashed_vfork_child_leaves_its_parent_as_it_was, test_a_preloaded_program_sees_nothing,
    test_abort_is_reported_as_itself, test_the_program_dies_as_it_would_and_the_fault_is_reported)

ARMHF = Path("/usr/arm-linux-gnueabihf")


@dataclass
class System:
    """The C library that programs run with, and how they and the handler are built for it."""
    toolchain: str
    compiler: str
    loader: Path
    libraries: list
    flags: list


# The cross compiler's own start-up files and static part of libc have no landing pads.
WITH_BTI = [f"-B{GUEST_BUILD}/start-files", "-Wl,-u,pthread_atfork,-u,atexit",
            f"-Wl,{DEBIAN_13}/usr/lib/aarch64-linux-gnu/libc_nonshared.a"]
SYSTEMS = {
    "debian13": System("aarch64", "aarch64-linux-gnu-gcc",
                       DEBIAN_13 / "usr/lib/ld-linux-aarch64.so.1",
                       [DEBIAN_13 / "usr/lib/aarch64-linux-gnu"],
                       ["-mbranch-protection=standard", *WITH_BTI]),
    "debian12": System("aarch64", "aarch64-linux-gnu-gcc", DEBIAN_12 / "lib/ld-linux-aarch64.so.1",
                       [DEBIAN_12 / f"{folder}/aarch64-linux-gnu" for folder in ["lib", "usr/lib"]],
                       ["-mbranch-protection=standard"]),
    "armhf": System("armhf", "arm-linux-gnueabihf-gcc", ARMHF / "lib/ld-linux-armhf.so.3",
                    [ARMHF / "lib"], []),
}
# Debian's armhf files are aligned for 4 KiB pages.
MACHINES = ["4k-debian12", "4k-armhf", "16k-debian13"]
ARM64_MACHINES = [name for name in MACHINES if "armhf" not in name]


class Machine:
    """A system on a kernel, with a handler that has no reporter beside it."""

    def __init__(self, name, guest, folder):
        self.name, self.guest, self.folder = name, guest, folder
        self.system = SYSTEMS[name.split("-")[1]]
        self.built = {}
        build = GUEST_BUILD / f"handler-{name}"
        headers = [f"-DFAULTLINE_SYSROOT={DEBIAN_12}"] * (name in ARM64_MACHINES)
        subprocess.run(
            ["cmake", "-S", SOURCE, "-B", build, "-GNinja", "-DFAULTLINE_WERROR=ON", *headers,
             f"--toolchain={SOURCE}/cmake/toolchains/{self.system.toolchain}.cmake",
             f"-DCMAKE_C_FLAGS={' '.join(self.system.flags)}", "-DCMAKE_BUILD_TYPE=Release",
             "-DCMAKE_C_FLAGS_RELEASE=-O2",
             f"-DFAULTLINE_LIBUNWIND_PATH={self.system.libraries[-1]}"], check=True)
        subprocess.run(["ninja", "-C", build, "faultline-preload"], check=True)
        self.preload = shutil.copy(build / "lib/libfaultline-preload.so", folder)

    def program(self, name, *flags):
        if name not in self.built:
            self.built[name] = build_program(
                self.folder / name, f"{name}.c", "-w", *flags, *self.system.flags,
                f"-Wl,--dynamic-linker={self.system.loader},--disable-new-dtags",
                *[f"-Wl,-rpath,{path}" for path in self.system.libraries],
                compiler=self.system.compiler)
        return self.built[name]


@pytest.fixture(scope="session")
def machines(tmp_path_factory):
    guests, made = {}, {}
    programs = tmp_path_factory.mktemp("programs")

    def machine(name):
        pages = name.split("-")[0]
        if pages not in guests:
            [kernel] = DEBIAN_13.glob("boot/vmlinuz-*arm64" + "-16k" * (pages == "16k"))
            constant = [SOURCE / "scripts", GUEST_BUILD / "whole", DEBIAN_12, DEBIAN_13, ARMHF,
                        programs]
            guests[pages] = Guest(kernel, tmp_path_factory.getbasetemp(), constant)
        if name not in made:
            (programs / name).mkdir(exist_ok=True)
            made[name] = Machine(name, guests[pages], programs / name)
        return made[name]
    yield machine
    for guest in guests.values():
        guest.stop()


@pytest.fixture(params=MACHINES)
def machine(request, machines):
    return machines(request.param)


def only_on(*names):
    return pytest.mark.parametrize("machine", names, indirect=True)


@pytest.fixture
def sandbox(tmp_path, machine):
    return GuestSandbox(tmp_path, machine.guest, machine.preload)


@pytest.fixture
def observer(machine):
    return machine.program("observer")


@pytest.fixture
def last_words(machine):
    return machine.program("last_words", "-fno-optimize-sibling-calls", "-fno-stack-protector",
                           "-funwind-tables")


@pytest.fixture(scope="session")
def scenarios(tmp_path_factory):
    return list_scenarios(build_program(tmp_path_factory.mktemp("host") / "victim", "victim.c"))


@only_on(*ARM64_MACHINES)
def test_the_machine_is_what_it_should_be(sandbox, machine):
    features = sandbox.run("grep", "-m1", "Features", "/proc/cpuinfo").stdout.split()
    assert {"paca", "bti", "mte", "sve"} <= set(features)
    pages = sandbox.run("grep", "-m1", "KernelPageSize", "/proc/self/smaps").stdout.split()[1]
    assert machine.name.startswith(f"{pages}k-")
    if "debian13" in machine.name:
        for path in machine.program("victim"), machine.preload:
            assert "BTI, PAC" in subprocess.check_output(["readelf", "-n", path], text=True)


@pytest.mark.parametrize("name", [name for name in NAMES if name not in {"ok", "divide"}])
def test_scenario_gives_the_true_chain(sandbox, machine, scenarios, name):
    scenario = scenarios[name]
    result = sandbox.crash("sh", "-c", 'ulimit -s 256 && exec "$@"', "sh",
                           machine.program("victim"), name, 8,
                           env={"FAULTLINE_PRINT": 1, "FAULTLINE_RUN_FILE": int(name == "chroot")})
    assert result.returncode == -scenario.signal
    report = sandbox.only_report()
    thread = crashed_thread(report)
    if name == "bad-sp":  # the link register may still tell a caller
        assert thread["frames"][0]["function"] == "do_bad_sp"
        return
    assert_true_chain(report, scenario)
    assert thread["stop_reason"] == "end-of-stack"
    printed = [pc for pc, _, _ in printed_frames(result)]
    if "recurse" in scenario.frames:  # the trace folds a recursion
        assert set(printed) == set(machine_pcs(report))
    elif "stderr" not in name:
        assert printed == machine_pcs(report)
    if name == "vdso" and machine.name in ARM64_MACHINES:
        assert thread["frames"][0]["module"] == "[vdso]"
    if name == "null":
        assert report["signal"]["access"] == "write"


@only_on("16k-debian13")
def test_the_handler_walks_signed_frames_by_cfi(sandbox, machine, scenarios):
    """libunwind 1.6 cannot read the CFI of a function that signs its return address."""
    result = sandbox.crash(machine.program("victim"), "in-signal", env={"FAULTLINE_PRINT": 1})
    frames = printed_frames(result)
    assert {trust for _, _, trust in frames[1:]} <= {"cfi", "interrupted"}
    assert [name for _, name, _ in frames if name in OWN_FUNCTIONS] == scenarios["in-signal"].frames


@pytest.mark.parametrize("machine, cause, kind, words", [
    (name, *cause) for name in MACHINES
    for cause in (AARCH64_CAUSES if name in ARM64_MACHINES else ARM_CAUSES)], indirect=["machine"])
def test_cause(sandbox, machine, cause, kind, words):
    source = "aarch64_causes" if machine.name in ARM64_MACHINES else "arm_causes"
    sandbox.crash(machine.program(source), *cause.split())
    report = sandbox.only_report()
    assert report["diagnosis"]["kind"] == kind and words in report["diagnosis"]["message"]


@only_on("4k-debian12")
def test_the_demo_with_the_whole_product(sandbox, machine):
    assert machine.guest.run(f"ln -s {DEBIAN_12}/lib / && ln -s {DEBIAN_12}/usr/lib /usr") == 0
    result = sandbox.run(DEBIAN_12 / "bin/bash", SOURCE / "scripts/demo",
                         env={"FAULTLINE_BUILD": GUEST_BUILD / "whole"})
    assert result.returncode == 0, result.stderr
    assert re.search(r"#0 +\w+ +\S*crash\.c:\d+", result.stderr)
    assert "null-dereference" in result.stdout.split("faultline list --dir")[1]
