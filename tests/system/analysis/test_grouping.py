"""One bug is one group, in every build of a program that really crashes."""

import json
import shutil
import zipfile

import pytest

from collector_harness import FORM, form
from harness import LINK_FAULTLINE, build_program, crashed_thread, wait_until

BUILDS = [("gcc", "-O0"), ("gcc", "-O2"), ("clang", "-O2")]
BLAMED = {
    **{name: name for name in ["open_db", "parse_config", "calls_undeclared", "calls_trap",
                               "calls_raise", "aborts_itself", "always_aborts"]},
    "via_jump": "jumps_to_helper", "frees_twice": "release", "via_handler": "store",
    "via_inlined": "calls_inlined",
}


@pytest.fixture(scope="module")
def blame(tmp_path_factory):
    return build_program(tmp_path_factory.mktemp("blame") / "blame", "blame.c")


def crash(sandbox, *command, **options):
    """The new report's entry in the list, once the reporter has saved its frames."""
    sandbox.crash(*command, **options)
    wait_until(lambda: all(dump.with_suffix(".resolved").exists() for dump in sandbox.dumps()))
    return sandbox.list()[0]


def groups(sandbox, *arguments):
    return json.loads(sandbox.faultline("list", "--group", "--json", *arguments).stdout)


def blamed(sandbox):
    """The function and the size of each group."""
    return sorted((group["top_frame"], group["count"]) for group in groups(sandbox))


def test_helpers_and_tail_calls_in_every_build(sandbox):
    for compiler, level in BUILDS:
        program = build_program(sandbox.directory / "blame", "blame.c", level, compiler=compiler)
        assert {bug: crash(sandbox, program, bug)["top_frame"] for bug in BLAMED} == BLAMED
    assert blamed(sandbox) == sorted((name, len(BUILDS)) for name in BLAMED.values())


@pytest.mark.parametrize("compiler, flags", [
    ("g++", []), ("clang++", []), ("clang++", ["-fno-pie", "-no-pie"])])
def test_merged_calls_and_tail_calls_behind_pointers(sandbox, compiler, flags):
    program = build_program(sandbox.directory / "hidden", "hidden_blame.cc", "-O2", *flags,
                            compiler=compiler)
    names = ["copy_last", "Fill::run", "Less::operator()", "check_width", "check_height",
             "Move::run"]
    assert [crash(sandbox, program, number)["top_frame"] for number in range(6)] == names


def signature_without_memory(sandbox, report):
    bundle = sandbox.directory / f"{report['id']}.zip"
    sandbox.faultline("pack", "--frames-only", "-o", bundle, report["id"])
    return sandbox.show(bundle)["signature"]


@pytest.mark.parametrize("compiler, flags", [
    ("g++", []), ("clang++", []), ("clang++", ["-fno-pie", "-no-pie"]),
    ("g++", ["-fno-pie", "-no-pie", "-fno-plt"])])
def test_tail_calls_behind_tables_callbacks_and_switches(sandbox, compiler, flags):
    program = build_program(sandbox.directory / "tail", "tail_calls.cc", *flags, compiler=compiler)
    names = ["copy_bytes", "copy_string", "close_file", "print", "by_either", "initialize",
             "close_file", "clear", "measure"]
    reports = [crash(sandbox, program, number) for number in range(len(names))]
    assert [report["top_frame"] for report in reports] == names
    assert reports[5]["call_path"] == "initialize < by_library < main"
    for report in reports[0], reports[5]:
        assert signature_without_memory(sandbox, report) == report["signature"]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_merged_calls_are_told_apart_by_what_they_leave_behind(sandbox, compiler):
    program = build_program(sandbox.directory / "merged", "merged_calls.c", compiler=compiler)
    names = ["trap_low", "trap_high", "trap_negative", "use_disk", "use_network", "read_header",
             "read_body", "by_hoisted_store", "match", "by_copied_call", "first_byte", "last_byte",
             "complain", "handle_request"]
    if compiler == "clang":  # which leaves one call, and conditions that read only globals
        names[8] = "by_copied_call"
    reports = [crash(sandbox, program, number) for number in range(len(names))]
    assert [report["top_frame"] for report in reports] == names
    assert signature_without_memory(sandbox, reports[4]) == reports[4]["signature"]


@pytest.mark.parametrize("compiler, flags", [
    ("g++", ["-O0"]), ("g++", ["-O2"]), ("clang++", ["-O0", "-fno-pie", "-no-pie"]),
    ("clang++", ["-O2"])])
def test_what_only_passes_a_failure_on_is_not_blamed(sandbox, compiler, flags):
    program = build_program(sandbox.directory / "passed", "passed_on.cc", *flags, compiler=compiler)
    names = ["by_scoped_name", "by_inlined_check", "by_called_check", "by_last_check",
             "by_throwing_check", "set_mode", "Cart::verify", "load", "parse", "save", "parse",
             "save", "logged", "logged", "dispatch", "dispatch", "dispatch_last", "Cart::check"]
    reports = [crash(sandbox, program, number) for number in range(len(names))]
    assert [report["top_frame"] for report in reports] == names
    assert reports[8]["call_path"] == "parse < guard < main"
    assert len(groups(sandbox)) == len(set(names))
    for report in reports[10], reports[15]:
        assert signature_without_memory(sandbox, report) == report["signature"]


@pytest.mark.parametrize("compiler, level", [("g++", "-O0"), ("g++", "-O2"), ("clang++", "-O2")])
def test_allocators_locks_and_neighbouring_fatal_calls_are_not_blamed(sandbox, compiler, level):
    program = build_program(sandbox.directory / "behalf", "on_behalf.cc", level, compiler=compiler)
    names = ["read_table", "take_lock", "read_number", "read_unit"]
    assert [crash(sandbox, program, number + 1)["top_frame"] for number in range(4)] == names


@pytest.fixture(scope="module", params=["gcc", "clang"])
def uncertain(request, tmp_path_factory):
    return build_program(tmp_path_factory.mktemp("uncertain") / "uncertain", "uncertain_blame.c",
                         compiler=request.param)


@pytest.mark.parametrize("name", ["step", "run_steps", "run_local"])
def test_a_pointer_that_the_callee_may_have_changed_is_no_evidence(sandbox, uncertain, name):
    assert crash(sandbox, uncertain, name)["top_frame"] == name


@pytest.mark.parametrize("name", ["resize", "move", "set_port"])
def test_a_merged_call_is_blamed_on_what_holds_all_its_branches(sandbox, uncertain, name):
    assert crash(sandbox, uncertain, name)["top_frame"] == name


@pytest.mark.parametrize("name", ["new_table", "new_index", "new_queue"])
def test_a_tail_call_into_a_function_that_is_passed_over(sandbox, uncertain, name):
    sandbox.store.mkdir()
    (sandbox.store / "grouping.rules").write_text("skip function must_alloc")
    program = shutil.copy(uncertain, sandbox.directory)
    report = crash(sandbox, program, name)
    assert report["call_path"] == f"{name} < main"
    (sandbox.directory / "uncertain").unlink()
    assert sandbox.show()["signature"] == report["signature"]
    if name != "new_queue":  # a bundle has no rules
        assert signature_without_memory(sandbox, report) == report["signature"]


@pytest.mark.parametrize("source, number, name", [
    ("tail_calls.cc", 2, "close_file"), ("hidden_blame.cc", 4, "check_height")])
def test_a_collector_without_the_c_library_keeps_the_evidence(sandbox, serve, source, number, name):
    (sandbox.directory / "symbols").mkdir()
    program = build_program(sandbox.directory / "symbols" / "program", source, compiler="g++")
    report = crash(sandbox, program, number)
    assert report["top_frame"] == name
    collector = serve("--symbols", program.parent)
    sandbox.faultline("upload", "--url", collector.url, "--protocol", "zip")
    for found in collector.groups()["groups"], groups(sandbox, "--dir", collector.store):
        assert [group["signature"] for group in found] == [report["signature"]]


def test_a_stripped_program_keeps_its_evidence_for_when_symbols_come(sandbox, blame):
    stripped, debug = sandbox.directory / "blame", sandbox.directory / "debug"
    sandbox.run("strip", "-o", stripped, blame, check=True)
    sandbox.run("objcopy", "--only-keep-debug", blame, debug, check=True)
    bugs = ["open_db", "parse_config", "via_inlined", "frees_twice"]
    reports = [crash(sandbox, stripped, bug) for bug in bugs]
    assert len({report["signature"] for report in reports}) == len(bugs)
    stripped.unlink()
    for bug, report in zip(bugs, reports):
        shown = sandbox.show(report["id"], "--symbols", debug)
        assert shown["title"].endswith(f" in {BLAMED[bug]}")
    assert blamed(sandbox) == sorted((BLAMED[bug], 1) for bug in bugs)


def test_short_names_in_every_build(sandbox):
    names = ["Reader::run", "Writer::run", "Key::operator<", "Key::operator>", "Key::operator<<",
             "Ui::wire", "start_disk", "render", "load", "reset"]
    for compiler, flags, more in [("clang++", [], []), ("g++", ["-flto"], ["serve"])]:
        program = build_program(sandbox.directory / "names", "short_names.cc", "-std=c++20", "-w",
                                *flags, compiler=compiler)
        assert [crash(sandbox, program, number)["top_frame"]
                for number in range(len(names + more))] == names + more
    assert blamed(sandbox) == sorted([(name, 2) for name in names] + [("serve", 1)])
    assert crashed_thread(sandbox.show())["frames"][0]["function"].startswith("serve(")


def test_own_code_inside_the_standard_library(sandbox):
    source = sandbox.directory / "key.cc"
    source.write_text("#include <unordered_set>\nint *volatile p;\n"
                      "struct Key { bool operator==(Key) const { return true; } };\n"
                      "template <> struct std::hash<Key> {\n"
                      "    size_t operator()(Key) const { return *p; } };\n"
                      "int main() { return std::unordered_set<Key>{Key()}.size(); }")
    program = build_program(sandbox.directory / "key", source, compiler="g++")
    assert crash(sandbox, program)["top_frame"] == "std::hash::operator()"
    source = sandbox.directory / "pool.rs"
    source.write_text("fn start() { std::thread::spawn(|| assert!(std::env::args().count() > 9))"
                      ".join().unwrap() }\nfn main() { start() }")
    sandbox.run("/usr/bin/rustc", "-g", "-O", "-Cpanic=abort", "-o", program, source, check=True)
    assert crash(sandbox, program)["top_frame"] == "pool::start"


def test_logging_libraries(sandbox):
    libraries = ["-labsl_raw_logging_internal", "-l:libglib-2.0.so.0", "-l:libQt5Core.so.5"]
    code = build_program(sandbox.directory / "checks.o", "-c", "failed_checks.cc", compiler="g++")
    program = build_program(sandbox.directory / "checks", code, "-lglog", *libraries,
                            compiler="g++")
    names = [f"{library}_{order}" for library in ["glog", "abseil", "glib", "qt", "copy"]
             for order in ["first", "second"]]
    assert [crash(sandbox, program, number)["top_frame"] for number in range(10)] == names
    build_program(program, code, "-s", "-l:libglog.a", "-lgflags", "-lunwind", *libraries,
                  compiler="g++")
    assert len({crash(sandbox, program, number)["signature"] for number in range(2)}) == 2


def test_one_bad_pointer_by_two_paths(sandbox, blame):
    causes = [crash(sandbox, blame, "via_loader", pointer)["cause"]
              for pointer in ["0", "41414141000", "deadbeefdeadbee0"]]
    assert causes == ["null-dereference", "unmapped-address", "non-canonical-address"]
    latest = crash(sandbox, blame, "via_saver")
    [group] = groups(sandbox)
    assert [(path["call_path"], path["count"]) for path in group["call_paths"]] == [
        ("store < via_loader < main", 3), ("store < via_saver < main", 1)]
    assert sandbox.show()["call_path"] == latest["call_path"] == "store < via_saver < main"
    title, _, path = sandbox.faultline("list", "--paths").stdout.splitlines()
    assert title == f"{latest['signature']}  blame: null-dereference in store"
    assert path.split(None, 2) == ["1", latest["id"][:8], latest["call_path"]]


def test_a_fingerprint_reaches_sentry(sandbox, server):
    program = build_program(sandbox.directory / "blame", "blame.c", "-DFINGERPRINT",
                            *LINK_FAULTLINE)
    for fingerprint, expected in [("disk \u00e9", ["disk \u00e9"]), (None, None)]:
        crash(sandbox, program, "open_db", env={"FINGERPRINT": fingerprint, "LD_PRELOAD": None})
        sandbox.faultline("upload", *server.speak("sentry"))
        _, [(_, event), *_] = server.requests[-1].envelope()
        assert json.loads(event).get("fingerprint") == expected


def test_a_fingerprint_decides_even_without_frames_or_annotations(sandbox):
    program = build_program(sandbox.directory / "blame", "blame.c", "-DFINGERPRINT",
                            *LINK_FAULTLINE)
    runs = [("open_db", "disk"), ("via_saver", "disk"), ("open_db", "net"), ("open_db", None)]
    for bug, fingerprint in runs:
        crash(sandbox, program, bug, env={"FINGERPRINT": fingerprint, "LD_PRELOAD": None})
    found = groups(sandbox)
    assert [group["count"] for group in found] == [2, 1, 1]
    assert sandbox.show()["annotations"] == {}
    assert {group["fingerprint"] for group in found} == {"disk", "net", None}
    assert sandbox.show(found[0]["ids"][0])["title"] == "disk"
    row = sandbox.faultline("list", "--group").stdout.splitlines()[1]
    assert row.split()[3:5] == ["fingerprint", "disk"]
    assert sandbox.faultline("list", "--paths").stdout.splitlines()[0].endswith(" blame: disk")
    bundle = sandbox.directory / "frames.zip"
    sandbox.faultline("pack", "--frames-only", "-o", bundle, found[0]["ids"][0])
    reduced = sandbox.show(bundle)
    assert (reduced["annotations"], reduced["signature"]) == ({}, found[0]["signature"])
    with zipfile.ZipFile(bundle) as files:
        assert not any(b"disk" in files.read(name) for name in files.namelist())
    for companion in sandbox.store.rglob("*.resolved"):
        companion.unlink()
    assert groups(sandbox) == found


@pytest.mark.parametrize("rule", [
    "skip function log_at\n", "# ours\rskip function log_at()\r",
    "\ufeff# ours\r\n\r\n  SKIP\tFunction  'log_*'  # the logger\r\n"])
def test_rules_regroup_a_store_whose_program_is_gone(sandbox, blame, rule):
    program = shutil.copy(blame, sandbox.directory)
    for bug in ["logs_first", "logs_second", "open_db"]:
        crash(sandbox, program, bug)
    assert blamed(sandbox) == [("log_at", 2), ("open_db", 1)]
    rules = sandbox.store / "grouping.rules"
    rules.write_bytes(rule.encode())
    crash(sandbox, program, "logs_first")
    (sandbox.directory / "blame").unlink()
    assert blamed(sandbox) == [("logs_first", 2), ("logs_second", 1), ("open_db", 1)]
    assert sandbox.show()["signature"] == groups(sandbox)[0]["signature"]
    rules.unlink()
    assert blamed(sandbox) == [("log_at", 3), ("open_db", 1)]


def test_rules_skip_modules_and_files(sandbox):
    source = sandbox.directory / "vendor" / "list.c"
    source.parent.mkdir()
    source.write_text("int first(int *list) { return *list; }")
    library = build_program(sandbox.directory / "liblist.so.2", source, "-shared", "-fPIC")
    (sandbox.directory / "app.c").write_text("int first(int *); int main() { return !first(0); }")
    sandbox.crash(build_program(sandbox.directory / "app", sandbox.directory / "app.c", library))
    for rule, function in [("module liblist.so*", "main"), ("module list.so*", "first"),
                           ("file vendor/*", "main"), ("file endor/*", "first"),
                           ("function *", "first"), ("function f(int, map<a, b>)", "first"),
                           ("function Key::operator,", "first")]:
        (sandbox.store / "grouping.rules").write_text(f"skip {rule}")
        assert blamed(sandbox) == [(function, 1)], rule


def test_a_bad_rule_is_named_and_costs_no_report(sandbox, blame):
    sandbox.store.mkdir()
    for line, complaint in [("drop function x", 'begins with "skip"'), ("skip x", '"module"'),
                            ("skip module # none", "is missing"),
                            ("skip function inv::ensure, inv::bail", "a line of its own"),
                            ("skip function a(),b()", "a line of its own")]:
        (sandbox.store / "grouping.rules").write_text(f"\n# ours\n{line}\nskip function log_at\n")
        error = sandbox.faultline("list", status=1).stderr
        assert "grouping.rules, line 3: " in error and complaint in error
    sandbox.crash(blame, "logs_first")
    shown = sandbox.faultline("show", "--json")
    assert "line 3" in shown.stderr and json.loads(shown.stdout)["title"] == "abort in logs_first"


def test_frames_of_the_first_release_are_grouped_again(sandbox):
    source = sandbox.directory / "old.cc"
    source.write_text("template <class T> __attribute__((noipa)) T get(T *p) { return *p; }\n"
                      "int *volatile p; int main() { return get(p); }")
    program = build_program(sandbox.directory / "old", source, compiler="g++")
    report = crash(sandbox, program)
    program.unlink()
    [companion] = sandbox.store.rglob("*.resolved")
    head, *records = [line.split("\t") for line in companion.read_text().splitlines()]
    old = [head[:7] + ["int get<int>(int*)", "0123456789abcdef"]] + [
        record[:3 + 3 * int(record[2], 16)] if record[0] == "at" else record
        for record in records if record[0] != "group"]
    companion.write_text("".join("\t".join(record) + "\n" for record in old))
    assert sandbox.list() == [report] and report["top_frame"] == "get"
    assert report["signature"] in companion.read_text()


def test_the_list_has_the_groups_of_a_collector_that_alone_has_symbols(sandbox, serve, blame):
    stripped = sandbox.directory / "blame"
    sandbox.run("strip", "-o", stripped, blame, check=True)
    for bug in ["open_db", "open_db", "logs_first", "logs_second"]:
        crash(sandbox, stripped, bug)
    stripped.unlink()
    collector = serve("--symbols", blame.parent)
    dumps = [dump.read_bytes() for dump in sandbox.dumps()]
    sandbox.faultline("upload", "--url", collector.url, "--protocol", "zip")
    ids = [dump.stem.encode() for dump in sandbox.dumps()]
    copy = dumps[0].replace(ids[0], b"0" * 32)
    collector.upload(form(copy, {"faultline_fingerprint": "x"}), FORM)

    def agree(*sizes):
        served = {group["signature"]: group["count"] for group in collector.groups()["groups"]}
        return sorted(served.values()) == sorted(sizes) and served == {
            group["signature"]: group["count"]
            for group in groups(sandbox, "--dir", collector.store)}

    assert agree(2, 2, 1)
    (collector.store / "grouping.rules").write_text("skip function log_at")
    wait_until(lambda: agree(2, 1, 1, 1))
    largest = max(collector.groups()["groups"], key=lambda group: group["count"])
    assert largest["title"] == "abort in open_db"
    assert "x" in [group["title"] for group in collector.groups()["groups"]]
    sandbox.faultline("prune", "--dir", collector.store, "--signature", largest["signature"])
    assert len(collector.dumps()) == 3
