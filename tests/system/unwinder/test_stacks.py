"""Stacks are true, with CFI and without it."""

import random
import re
import subprocess

import pytest

from corpus import assert_true_chain, list_scenarios, own_frames
from harness import BUILD, LIBC, PRELOAD, SOURCE, build_program, crashed_thread

UNWINDER = [BUILD / "unwinder/libfaultline-unwinder-safe.a",
            BUILD / "base/libfaultline-base-safe.a"]
NO_CFI = ["-g0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]
BUILDS = {
    "gcc": ("gcc", NO_CFI),
    "gcc-hardened": ("gcc", [*NO_CFI, "-fcf-protection", "-fno-plt", "-fstack-clash-protection",
                             "-fstack-protector-all"]),
    "clang": ("clang", [*NO_CFI, "-fstack-clash-protection"]),
    "frame-pointers": ("gcc", [*NO_CFI, "-fno-omit-frame-pointer"]),
}
HARD_STACKS = {
    "large_frame": "fault large_frame",
    "dynamic_frame": "fault dynamic_frame",
    "aligned_frame": "fault aligned_frame",
    "tail_call": "fault tail_target tail_call",
    "never_returns": "fault endless never_returns",
    "library_callback": "fault compare library_callback",
    "library_fault": "library_fault",
    "wild_frame_pointer": "fault wild_frame_pointer",
    "wrong_cfi": "fault wrong_cfi",
    "false_end": "fault false_end",
    "generated_code": "fault generated_code",
    "pushed_return": "fault pushed_return",
    "return_to_function": "fault redirected",
}


def real_frames(report):
    return [frame for frame in crashed_thread(report)["frames"] if not frame["inlined"]]


def own_functions(report, program):
    names = [frame.get("function") for frame in real_frames(report)
             if frame.get("module") == str(program)]
    return [name and name.split(".")[0] for name in names]


def crash_and_show(sandbox, *command):
    assert sandbox.crash(*command, env={"FAULTLINE_PRINT": 0}).returncode < 0
    return sandbox.show()


@pytest.fixture(scope="module", params=BUILDS)
def hard_stacks(request, tmp_path_factory):
    compiler, flags = BUILDS[request.param]
    return build_program(tmp_path_factory.mktemp("hard") / "hard_stacks", "hard_stacks.c", *flags,
                         compiler=compiler)


@pytest.mark.parametrize("scenario", HARD_STACKS)
def test_hard_stack_is_exact(sandbox, hard_stacks, scenario):
    report = crash_and_show(sandbox, hard_stacks, scenario)
    assert own_functions(report, hard_stacks) == f"{HARD_STACKS[scenario]} run main _start".split()
    assert crashed_thread(report)["stop_reason"] == "end-of-stack"
    generated = [frame for frame in real_frames(report) if not frame.get("module")]
    assert len(generated) == (2 if scenario == "generated_code" else 0)

    # The handler finds the same by itself, with no symbols, and no file to help it afterwards.
    stripped = sandbox.directory / "stripped"
    subprocess.run(["objcopy", "--strip-all", "-R.note.gnu.build-id", hard_stacks, stripped],
                   check=True)
    sandbox.faultline("rm", "latest")
    sandbox.crash(stripped, scenario, env={"FAULTLINE_PRINT": 0})
    stripped.unlink()
    assert ([frame.get("offset") for frame in real_frames(sandbox.show())]
            == [frame.get("offset") for frame in real_frames(report)])


def test_coroutine_ends_where_it_began(sandbox, hard_stacks):
    report = crash_and_show(sandbox, hard_stacks, "coroutine")
    assert own_functions(report, hard_stacks) == ["fault", "tail_target", "tail_call"]
    assert not any(frame.get("signal_trampoline") for frame in real_frames(report))
    assert crashed_thread(report)["stop_reason"] == "end-of-stack"


def test_wiped_heap_does_not_disturb_the_walk(sandbox, hard_stacks):
    report = crash_and_show(sandbox, hard_stacks, "wiped_heap")
    assert own_functions(report, hard_stacks) == "fault wiped_heap run main _start".split()
    assert "cut short" not in sandbox.faultline("show").stdout


def test_library_constructor_ends_in_the_loader(sandbox):
    library = build_program(sandbox.directory / "early.so", "hard_stacks.c", "-shared", "-fPIC",
                            "-Wl,-Bsymbolic")
    sandbox.run("true", "before_main", env={"LD_PRELOAD": f"{library} {PRELOAD}"})
    report = sandbox.show()
    assert own_functions(report, library) == ["fault", "before_main"]
    assert crashed_thread(report)["stop_reason"] == "end-of-stack"


def test_debug_frame_makes_a_trolled_stack_certain(sandbox):
    program = build_program(sandbox.directory / "program", "hard_stacks.c", *NO_CFI[1:])
    frames = real_frames(crash_and_show(sandbox, program, "never_returns"))
    assert [frame["trust"] for frame in frames] == ["context"] + ["cfi"] * 7


def test_cfi_with_branches_swaps_and_comparisons(sandbox):
    """A core file holds no frames, so the reader has to walk it."""
    program = build_program(sandbox.directory / "program", "cfi_expressions.c")
    sandbox.run("gdb", "-batch", "-nx", "-readnever", "-ex=run", "-ex=gcore core", program)
    report = sandbox.show(sandbox.directory / "core")
    assert own_functions(report, program) == ["fault", "computed_frame", "main", "_start"]
    assert {frame["trust"] for frame in real_frames(report)[1:]} == {"cfi"}


@pytest.mark.parametrize("scenario", ["no-cfi", "jit", "call-null", "call-wild", "clobbered-return",
                                      "bad-sp", "vdso", "in-signal", "overflow", "overflow-thread"])
def test_victim_has_no_false_frame(sandbox, victim, scenario):
    report = crash_and_show(sandbox, victim, scenario)
    assert_true_chain(report, list_scenarios(victim)[scenario])
    assert crashed_thread(report)["stop_reason"] == (
        "unreadable-stack" if scenario == "bad-sp" else "end-of-stack")
    trusts = [frame["trust"] for frame in real_frames(report)]
    if scenario in ("no-cfi", "jit"):
        assert trusts[:4] == ["context", "cfi", "troll-valid", "cfi"]


@pytest.mark.parametrize("scenario", ["assert", "in-signal", "vdso"])
def test_stack_equals_gdbs(sandbox, victim, scenario):
    print_frames = ("python\nframe = gdb.newest_frame()\nwhile frame:\n"
                    "  if frame.type() != gdb.INLINE_FRAME: print('pc', hex(frame.pc()))\n"
                    "  frame = frame.older()\nend\n")
    script = sandbox.directory / "script"
    script.write_text(f"set environment LD_PRELOAD {PRELOAD}\nset startup-with-shell off\n"
                      "set debug-file-directory /nonexistent\nset backtrace past-main\n"
                      f"handle SIGUSR1 nostop\nrun {scenario}\n{print_frames}"
                      "handle all nostop pass\ncontinue\n")
    output = sandbox.run("gdb", "-batch", "-nx", "-x", script, victim).stdout
    frames = real_frames(sandbox.show())
    assert [frame["pc"] for frame in frames] == re.findall(r"^pc (\w+)", output, re.M)
    assert {frame["trust"] for frame in frames[1:]} == {"cfi"}


@pytest.mark.parametrize("scenario", ["abort", "in-signal", "threads"])
def test_core_is_walked_past_a_library_whose_file_is_missing(sandbox, victim, scenario):
    notes = subprocess.check_output(["readelf", "-n", LIBC], text=True)
    build_id = bytes.fromhex(re.search(r"Build ID: (\w+)", notes)[1])
    unknown = sandbox.directory / "libc.so.6"
    unknown.write_bytes(LIBC.read_bytes().replace(build_id, build_id[::-1]))
    steps = [f"set environment LD_LIBRARY_PATH {sandbox.directory}", "handle SIGUSR1 nostop",
             f"run {scenario} 3", "gcore core"]
    sandbox.run("gdb", "-batch", "-nx", "-readnever", *[f"-ex={step}" for step in steps], victim)
    unknown.unlink()

    report = sandbox.show(sandbox.directory / "core")
    assert_true_chain(report, list_scenarios(victim)[scenario])
    for thread in report["threads"]:
        assert not any("ld-linux" in frame["module"] for frame in thread["frames"])
        assert thread["crashed"] or own_frames(thread) == ["idler"]


@pytest.mark.parametrize("seed", range(8))
def test_damaged_cfi_never_costs_the_report(sandbox, victim, seed):
    sections = subprocess.check_output(["readelf", "-SW", victim], text=True)
    image, generator = bytearray(victim.read_bytes()), random.Random(seed)
    for offset, size in re.findall(r"\] \.eh_frame\S* +\w+ +\w+ (\w+) (\w+)", sections):
        for _ in range(int(size, 16) // 40):
            image[int(offset, 16) + generator.randrange(int(size, 16))] = generator.randrange(256)
    damaged = sandbox.directory / "damaged"
    damaged.write_bytes(image)
    damaged.chmod(0o700)

    report = crash_and_show(sandbox, damaged, "in-signal")
    assert report["signal"]["name"] == "SIGSEGV"
    assert own_frames(crashed_thread(report))[0] == "fault"
    assert crashed_thread(report)["stop_reason"] != "not-walked"


def test_walk_is_true_after_every_instruction(sandbox):
    program = build_program(
        sandbox.directory / "single_step", "single_step.c", f"-I{SOURCE}/include", "-Wl,-z,lazy",
        BUILD / "handler/libfaultline-handler-safe.a",
        BUILD / "unwinder/libunwind/libfaultline-live-cfi.a",
        BUILD / "report/libfaultline-report-safe.a", *UNWINDER)
    for argument, least_whole in ("cfi", 1), ("none", 0.9):
        result = sandbox.run(program, argument)
        steps, whole, wrong = map(int, result.stdout.split())
        assert steps > 1000 and wrong == 0 and whole >= least_whole * steps, result.stdout
        assert result.returncode == 0, "a descriptor was left open"


def test_instruction_sizes_and_flow_agree_with_objdump(sandbox):
    flows = {"j": 1, "loop": 1, "jmp": 2, "call": 3, "ret": 4, "ud2": 5, "int3": 5, "hlt": 6}
    listing = subprocess.check_output(["objdump", "-dwj.text", LIBC], text=True)
    instructions = dict(re.findall(r":\t([0-9a-f ]+?) *\t(?:notrack |bnd |repz )?(\w+)", listing))
    # objdump shows a wait and the x87 instruction after it as one.
    instructions = {code.replace(" ", ""): name for code, name in instructions.items()
                    if not code.startswith("9b ")}
    program = build_program(sandbox.directory / "sizes", "x86_64_sizes.c", *UNWINDER)
    answers = sandbox.run(program, input="\n".join(instructions)).stdout.split()
    assert len(answers) == len(instructions) > 50000
    for (code, name), answer in zip(instructions.items(), answers):
        assert answer == f"{len(code) // 2},{flows.get(name, flows.get(name[0], 0))}", (code, name)
