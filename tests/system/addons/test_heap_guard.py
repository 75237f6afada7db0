"""The heap guard names the lines of a heap bug, and leaves a healthy program so."""

import json
import re
import signal

import pytest

from harness import (BUILD, FAULTLINE, LINK_FAULTLINE, LINK_STATICALLY, PROGRAMS, Sandbox,
                     build_program, crashed_thread, functions, system_library)

BUG_SOURCE = PROGRAMS / "addons/heap_bugs.cc"
ALLOCATORS = {"glibc": None, "jemalloc": system_library("libjemalloc.so.2"),
              "tcmalloc": system_library("libtcmalloc_minimal.so.4")}
NEVER = 1000000000  # a rate at which no block is guarded
KINDS = {"heap-underflow": "heap-overflow", "invalid-free": "heap-corruption"}


def marked_bugs():
    """Each bug's kind, and its line for each role."""
    bugs = {}
    for number, line in enumerate(BUG_SOURCE.read_text().splitlines(), 1):
        if start := re.match(r'BUG\((\w+), "(.+)"\)', line):
            lines = {}
            bugs[start[1]] = (start[2], lines)
        elif mark := re.search(r"; +// (\w+)$", line):
            lines[mark[1]] = number
    return bugs


BUGS = marked_bugs()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("heap-guard")


@pytest.fixture
def sandbox(tmp_path, folder):
    sandbox = Sandbox(tmp_path)
    sandbox.environment["XDG_CACHE_HOME"] = str(folder / "cache")
    return sandbox


@pytest.fixture(scope="module")
def bugs(folder):
    return build_program(folder / "bugs", "heap_bugs.cc", "-O0", "-w", "-std=c++17", compiler="g++")


@pytest.fixture(scope="module")
def guarded(folder):
    return build_program(folder / "guarded", "guarded.c", "-O0", "-w", "-Wl,-z,now")


@pytest.fixture(scope="module")
def operators(folder):
    """A program, which is linked as a library too."""
    flags = ["-O0", "-w", "-std=c++17", "-fPIC"]
    code = build_program(folder / "operators.o", "operators.cc", "-c", *flags, compiler="g++")
    build_program(folder / "operators.so", code, "-shared", compiler="g++")
    return build_program(folder / "operators", code, compiler="g++")


def run(sandbox, *command, rate=1, allocator="glibc", **settings):
    env = {f"FAULTLINE_HEAP_GUARD_{name.upper()}": value for name, value in settings.items()}
    return sandbox.run(FAULTLINE, "run", f"--heap-guard={rate}", "--", *command,
                       env={"LD_PRELOAD": ALLOCATORS[allocator], **env})


def run_healthy(sandbox, *command, **options):
    result = run(sandbox, *command, **options)
    assert (result.returncode, result.stderr, sandbox.dumps()) == (0, "", [])
    return result.stdout


def only_report(sandbox):
    [dump] = sandbox.dumps()
    return sandbox.show(dump)


def places(report, source, key):
    """For each stack, the function or line of its first frame in the source file."""
    stacks = {stack["role"]: stack for stack in report["related_stacks"]}
    return {role: next(frame[key] for frame in stack["frames"]
                       if (frame.get("file") or "").endswith(source))
            for role, stack in {**stacks, "fault": crashed_thread(report)}.items()}


def functions_of(report):
    return places(report, "programs/addons/guarded.c", "function")


# ---- Bugs in guarded blocks ----

@pytest.mark.parametrize("allocator, name", [("glibc", name) for name in BUGS] + [
    (allocator, name) for allocator in ("jemalloc", "tcmalloc")
    for name in ("after_realloc", "deleted_overaligned", "past_array", "delete_twice")])
def test_a_bug_has_its_kind_and_lines(sandbox, bugs, allocator, name):
    kind, lines = BUGS[name]
    result = run(sandbox, bugs, name, allocator=allocator,
                 side="start" if kind == "heap-underflow" else None)
    assert result.returncode == (-signal.SIGABRT if kind in ("double-free", "invalid-free") else 0)
    report = only_report(sandbox)
    assert report["diagnosis"]["kind"] == KINDS.get(kind, kind)
    assert places(report, BUG_SOURCE.name, "line") == lines


def test_each_place_is_reported_once_and_has_its_own_group(sandbox, guarded):
    result = run(sandbox, guarded, "three_places")
    assert result.returncode == 0
    assert "use after free: read at offset 3 in a freed block of 40 bytes" in result.stderr
    reports = [sandbox.show(dump) for dump in sandbox.dumps()]
    assert sorted(report["title"] for report in reports) == [
        f"use-after-free in {which}_reader" for which in ("first", "second", "third")]
    assert len({report["signature"] for report in reports}) == 3
    assert {(report["heap_error"]["size"], report["heap_error"]["went_on"])
            for report in reports} == {(40, True)}


@pytest.mark.parametrize("offset", [13, 15, -1, -200])
def test_a_write_into_padding_is_found_at_the_free(sandbox, guarded, offset):
    assert run(sandbox, guarded, "padding", offset).returncode == 0
    report = only_report(sandbox)
    assert report["title"] == "heap-overflow in make_label"
    assert (report["heap_error"]["size"], report["heap_error"]["offset"]) == (13, offset)
    assert functions_of(report) == {"allocated": "make_label", "fault": "drop_name"}


@pytest.mark.parametrize("scenario, number", [(["three_places"], signal.SIGSEGV),
                                              (["padding", 13], signal.SIGABRT)])
def test_dying_is_an_option(sandbox, guarded, scenario, number):
    assert run(sandbox, guarded, *scenario, fatal=1).returncode == -number
    assert only_report(sandbox)["heap_error"]["went_on"] is False


def test_only_guard_faults_come_before_the_programs_handler(sandbox, guarded):
    result = run(sandbox, guarded, "has_a_handler")
    assert (result.returncode, result.stdout) == (7, "went on\n")
    assert only_report(sandbox)["title"] == "use-after-free in first_reader"


@pytest.mark.parametrize("flags", [0, 0x08000000], ids=["plain", "SA_ONSTACK"])
def test_a_handler_that_blocks_sigsegv_goes_on(sandbox, guarded, flags):
    assert run(sandbox, guarded, "in_a_masked_handler", flags, 0).returncode == 0
    assert only_report(sandbox)["title"] == "use-after-free in first_reader"
    assert run(sandbox, guarded, "in_a_masked_handler", flags, 1).returncode == -signal.SIGSEGV


@pytest.mark.parametrize("call", ["sigsuspend", "ppoll"])
def test_a_handler_goes_on_in_a_wait_that_blocks_sigsegv(sandbox, guarded, call):
    assert run(sandbox, guarded, "in_a_wait", call).returncode == 0
    assert only_report(sandbox)["title"] == "use-after-free in first_reader"


@pytest.mark.parametrize("scenario", ["beside_a_poll", "in_a_child"])
def test_the_rest_of_the_program_is_undisturbed(sandbox, guarded, scenario):
    assert run(sandbox, guarded, scenario).returncode == 0
    assert functions_of(only_report(sandbox)) == {
        "allocated": "make_name", "freed": "drop_name", "fault": "first_reader"}


def test_a_long_overflow_does_not_blame_the_blocks_that_it_runs_over(sandbox, guarded):
    assert run(sandbox, guarded, "long_overflow", side="end").returncode == 0
    assert only_report(sandbox)["title"] == "heap-overflow in long_overflow"


@pytest.mark.parametrize("stride", [1, 6000])
def test_an_endless_overflow_ends_with_a_report_of_its_own_block(sandbox, guarded, stride):
    assert run(sandbox, guarded, "endless_overflow", stride,
               side="end").returncode == -signal.SIGSEGV
    reports = [sandbox.show(dump) for dump in sandbox.dumps()]
    assert sorted((report["heap_error"]["went_on"], report["heap_error"]["size"])
                  for report in reports) == [(False, 64), (True, 64)]
    assert len({report["signature"] for report in reports}) == 1
    assert all(functions_of(report) == {"allocated": "make_name", "fault": "endless_overflow"}
               for report in reports)


@pytest.mark.parametrize("scenario, caller", [("padding 13", "drop_name"),
                                              ("double_free 40", "drop_again")])
@pytest.mark.parametrize("fatal", [0, 1])
def test_what_free_finds_begins_at_its_caller(sandbox, guarded, scenario, caller, fatal):
    run(sandbox, guarded, *scenario.split(), fatal=fatal)
    assert functions(crashed_thread(only_report(sandbox)))[:2] == [caller, scenario.split()[0]]


def test_a_frame_in_a_replaced_library_is_not_given_to_its_successor(sandbox, guarded):
    source = sandbox.directory / "plugin.c"
    source.write_text("#include <stdlib.h>\nchar *make(void) { return malloc(40); }")
    plugins = [build_program(sandbox.directory / name, source, "-O0", "-shared", "-fPIC")
               for name in ("first.so", "second.so")]
    result = run(sandbox, guarded, "replaced_library", *plugins)
    assert re.search(r"#0 \?\? +at an address where one library replaced another", result.stderr)


def test_a_recorded_stack_ends_at_code_without_cfi(sandbox, guarded):
    assert run(sandbox, guarded, "without_cfi").returncode == 0
    allocated, freed = only_report(sandbox)["related_stacks"]
    assert functions(allocated) == ["make_name", "make_name_without_cfi"]
    assert allocated["stop_reason"] != freed["stop_reason"] == "end-of-stack"


@pytest.mark.parametrize("handler", [LINK_FAULTLINE, LINK_STATICALLY], ids=["shared", "static"])
def test_a_program_that_links_it(sandbox, handler):
    program = build_program(sandbox.directory / "linked", "dangling.c", *handler,
                            f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lfaultline-heap-guard")
    for _ in range(2):
        assert sandbox.run(program, env={"FAULTLINE_HEAP_GUARD": 1}).returncode == 0
    assert [sandbox.show(dump)["title"] for dump in sandbox.dumps()] == 2 * [
        "use-after-free in main"]


def test_uploads_keep_the_stacks_and_the_group(sandbox, guarded, server):
    run(sandbox, guarded, "in_a_child")
    whole = only_report(sandbox)
    sandbox.faultline("upload", *server.speak("zip"), "--frames-only")
    (sandbox.directory / "sent.zip").write_bytes(server.requests[-1].raw)
    sent = sandbox.show("sent.zip")
    assert (functions_of(sent), sent["signature"]) == (functions_of(whole), whole["signature"])
    assert sent["heap_error"] == {**whole["heap_error"], "address": None}
    assert whole["heap_error"]["address"] not in json.dumps(sent)

    sandbox.dumps()[0].with_suffix(".sent").unlink()
    sandbox.faultline("upload", *server.speak("sentry"))
    event = json.loads(server.requests[-1].envelope()[1][0][1])
    assert [thread["name"] for thread in event["threads"]["values"][:2]] == [
        f"{stack['role']} by thread {stack['tid']}" for stack in whole["related_stacks"]]
    assert event["exception"]["values"][0]["mechanism"]["handled"]


def test_a_shrunk_report_keeps_the_stacks_for_the_reader_api(sandbox):
    program = build_program(sandbox.directory / "small_store", "small_store.c", "-O0", "-w",
                            *LINK_FAULTLINE, "-lfaultline-heap-guard")
    assert sandbox.run(program, env={"FAULTLINE_HEAP_GUARD": 1}).returncode == 0
    report = only_report(sandbox)
    assert any("To fit the store" in omission for omission in report["omissions"])
    assert places(report, "small_store.c", "function") == {
        "allocated": "make_name", "freed": "drop_name", "fault": "main"}
    reader = build_program(sandbox.directory / "reader", "read_pointers.cc", "-O0",
                           *LINK_FAULTLINE[:-1], "-lfaultline-reports", compiler="g++")
    lines = sandbox.run(reader, *sandbox.dumps()).stdout.splitlines()
    values = {pointer: bytes.fromhex("".join(text)).decode()
              for _, pointer, *text in map(str.split, lines)}
    assert [values[f"/related_stacks/{index}/{key}"] for index in (0, 1)
            for key in ("role", "frames/0/function")] == [
        "allocated", "make_name", "freed", "drop_name"]
    assert values["/heap_error/size"] == "40"


# ---- Bugs in other blocks ----

@pytest.mark.parametrize("scenario, kind, at_fault", [
    ("double_free 40", "double-free", "drop_again"),
    ("double_free 5000", "double-free", "drop_again"),
    ("double_free 1000000", "double-free", "drop_again"),
    ("double_free_across_threads", "double-free", "drop_again"),
    ("unmapped_block", "use-after-free", "first_reader"),
    ("follow_freed_pointer 0 0", "use-after-free", "first_reader"),
    ("follow_freed_pointer 1 0", "use-after-free", "first_reader"),
])
def test_recent_frees_name_who_freed_it(sandbox, guarded, scenario, kind, at_fault):
    assert run(sandbox, guarded, *scenario.split(), rate=NEVER).returncode < 0
    report = only_report(sandbox)
    assert report["diagnosis"]["kind"] == kind
    assert functions_of(report) == {"freed": "drop_name", "fault": at_fault}


@pytest.mark.parametrize("scenario", ["forgotten_free", "only_looks_freed",
                                      "unmapped_by_the_program", "follow_freed_pointer 1 1",
                                      "unrelated_fault -3", "unrelated_fault 4141414141414141"])
def test_recent_frees_name_nobody_on_a_guess(sandbox, guarded, scenario):
    assert run(sandbox, guarded, *scenario.split(), rate=NEVER).returncode < 0
    report = only_report(sandbox)
    assert (report["related_stacks"], report["heap_error"]) == ([], None)


# ---- Healthy programs ----

@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_every_function_keeps_its_promises(sandbox, guarded, operators, allocator):
    run_healthy(sandbox, guarded, "threads_and_forks", allocator=allocator, rate=3, slots=256)
    for command in ([guarded, "edges"], [guarded, "extensions"], [operators]):
        run_healthy(sandbox, *command, allocator=allocator)


@pytest.mark.parametrize("scenario", ["protects_its_own_block", "system_call", "small_stack 2048"])
def test_no_report(sandbox, guarded, scenario):
    run_healthy(sandbox, guarded, *scenario.split())


@pytest.mark.parametrize("binding", ["local", "deep"])
def test_a_cxx_plugin_in_a_c_program(sandbox, guarded, operators, binding):
    run_healthy(sandbox, guarded, "plugin", f"{operators}.so", binding)


def test_new_works_when_it_is_linked_beside_a_static_cxx_library(sandbox, operators):
    program = build_program(sandbox.directory / "static", operators.with_suffix(".o"),
                            f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lfaultline-heap-guard",
                            "-static-libstdc++", compiler="g++")
    assert sandbox.run(program).returncode == 0
    run_healthy(sandbox, program)


def test_a_limited_address_space_is_left_to_the_program(sandbox, guarded):
    result = sandbox.run("prlimit", f"--as={500 << 20}", FAULTLINE, "run", "--heap-guard=1", "--",
                         guarded, "takes_mebibytes", 450)
    assert result.returncode == 0
    assert only_report(sandbox)["title"] == "use-after-free in first_reader"


def test_a_constructor_that_calls_dlerror_before_ours_has_run(sandbox):
    """The message has a length for which glibc calls realloc() while it formats it."""
    source = sandbox.directory / "early.c"
    source.write_text("""#include <dlfcn.h>
        #include <stdio.h>
        __attribute__((constructor)) static void probe(void)
        { if (!dlopen("/absent.so", RTLD_NOW)) puts(dlerror()); }""")
    library = build_program(sandbox.directory / "early.so", source, "-shared", "-fPIC")
    source.write_text("""#include <stdlib.h>
        void *volatile block;
        int main(void) { for (size_t i = 0; i < 999; i++) block = malloc(i / 8); }""")
    program = build_program(sandbox.directory / "early", source, "-Wl,--no-as-needed", library)
    assert run_healthy(sandbox, program, rate=NEVER).startswith("/absent.so: cannot open")


def test_it_works_beside_throw_sites(sandbox):
    result = sandbox.run(FAULTLINE, "run", f"--heap-guard={NEVER}", "--throw-sites", "--",
                         "sh", "-c", "echo well | cat")
    assert (result.returncode, result.stdout, result.stderr) == (0, "well\n", "")


def test_a_child_for_musl_starts_without_it(sandbox):
    source = sandbox.directory / "child.c"
    source.write_text("int main(void) { return 0; }")
    child = build_program(sandbox.directory / "child", source, compiler="musl-gcc")
    run_healthy(sandbox, "sh", "-c", child)


def test_the_rate_is_kept(sandbox, guarded):
    assert 800 < int(run_healthy(sandbox, guarded, "count_guarded", rate=100)) < 1200


def test_most_mappings_are_left_to_the_program(sandbox, guarded):
    with open("/proc/sys/vm/max_map_count") as limit:
        assert 10000 < int(run_healthy(sandbox, guarded, "count_mappings")) < int(limit.read()) / 3


def test_bad_settings_are_named(sandbox):
    result = run(sandbox, "true", side="left", slots="many", fatal=" 1\r")
    assert result.returncode == 0
    assert re.findall(r"FAULTLINE_HEAP_GUARD_(\w+) must", result.stderr) in (
        ["SLOTS", "SIDE"], ["SIDE", "SLOTS"])
    assert "--heap-guard" in sandbox.faultline("run", "--heap-guard=x", "true", status=2).stderr
