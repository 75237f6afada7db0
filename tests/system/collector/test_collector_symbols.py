"""`faultline upload-symbols`, and the collector as a debuginfod server."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import LINK_FAULTLINE, build_program, crashed_thread, functions

KEYS = {"FAULTLINE_SYMBOL_KEY": "for-ci", "FAULTLINE_UPLOAD_KEY": "for-apps"}
AS_CI = {"Authorization": "Bearer for-ci"}


def build_id(path):
    notes = subprocess.run(["readelf", "-n", path], capture_output=True, text=True).stdout
    return re.search(r"Build ID: (\w+)", notes)[1]


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """A build folder with a stripped program, its debug file, and things that are neither."""
    folder = tmp_path_factory.mktemp("release")
    program = build_program(folder / "editor", "collector_sample.c", *LINK_FAULTLINE)
    debug = tmp_path_factory.mktemp("debug") / "editor.debug"
    subprocess.run(["objcopy", "--only-keep-debug", "--compress-debug-sections", program, debug],
                   check=True)
    subprocess.run(["strip", program], check=True)
    (folder / "notes.txt").write_text("not a program")
    (folder / "loop").symlink_to(folder)
    return program, debug


def send(sandbox, collector, *paths, key=" for-ci\r\n", status=0):
    return sandbox.faultline("upload-symbols", "--url", f"{collector.url}?key=for-apps", *paths,
                             env={"FAULTLINE_SYMBOL_KEY": key}, status=status)


def missing(collector):
    collector.groups()
    return {row["build_id"]: row for row in collector.api("missing-symbols")["missing"]}


def test_uploaded_symbols_regroup_the_reports_that_waited(sandbox, serve, release):
    program, debug = release
    collector = serve(env=KEYS)
    sandbox.run(program, "1.0", "null")
    sandbox.faultline("upload", "--url", collector.url, env=KEYS)
    [before] = collector.groups()["groups"]
    lacking = missing(collector)[build_id(program)]
    assert (lacking["name"], lacking["version"], lacking["count"]) == ("editor", "1.0", 1)
    assert "editor+0x" in before["title"]

    assert "2 sent, 0 already" in send(sandbox, collector, program.parent, debug).stdout
    [after] = collector.groups()["groups"]
    assert after["title"] == "null-dereference in append_line"
    assert collector.api(f"groups/{before['signature']}")["signature"] == after["signature"]
    assert build_id(program) not in missing(collector)
    [index] = collector.store.rglob("*.index")
    made = index.stat().st_mtime_ns
    assert "0 sent, 2 already" in send(sandbox, collector, program.parent, debug).stdout
    shown = collector.api(f"reports/{lacking['latest']}/report.json")
    assert crashed_thread(shown)["frames"][0]["line"] == 13
    assert index.stat().st_mtime_ns == made and not list(collector.store.glob("*/incoming/*"))
    assert "1 sent" in send(sandbox, collector, "--replace", debug).stdout


def test_files_that_share_a_dwz_file_work_in_either_order(sandbox, serve, tmp_path):
    programs = [build_program(tmp_path / name, "collector_sample.c", f"-Wl,--build-id=0x{name}",
                              *LINK_FAULTLINE) for name in ["aa" * 20, "bb" * 20]]
    shared = tmp_path / "shared.debug"
    subprocess.run(["dwz", "-m", shared, *programs], check=True)
    collector = serve(env=KEYS)
    sandbox.run(programs[0], "1.0", "null")
    report = collector.upload(sandbox.dumps()[0].read_bytes(), path="/?key=for-apps")
    send(sandbox, collector, programs[0])
    assert "aa" * 20 in missing(collector)
    send(sandbox, collector, shared)
    assert "aa" * 20 not in missing(collector) and list(collector.store.rglob("*.index"))
    assert functions(crashed_thread(collector.api(f"reports/{report}/report.json")))[0] == (
        "append_line")


def test_only_the_symbol_key_may_send_symbols(sandbox, serve, release):
    program, debug = release
    collector = serve(env=KEYS)
    for key in ["for-apps", collector.token]:
        assert "symbol key is" in send(sandbox, collector, debug, key=key, status=1).stderr
        assert collector.request("PUT", f"/api/symbols/{build_id(debug)}?key={key}",
                                 debug.read_bytes()).status == 401
    assert "FAULTLINE_SYMBOL_KEY" in send(sandbox, collector, debug, key="", status=2).stderr
    assert collector.request("GET", "/api/groups", headers=AS_CI).status == 401
    keyless = serve(store=sandbox.directory / "other")
    assert "FAULTLINE_SYMBOL_KEY" in send(sandbox, keyless, debug, status=1).stderr
    same = {"FAULTLINE_SYMBOL_KEY": "same", "FAULTLINE_UPLOAD_KEY": "same"}
    assert "must differ" in sandbox.faultline("serve", "--port", "0", env=same, status=1).stderr


def test_a_bad_file_is_refused_with_the_cause(sandbox, serve, release):
    program, debug = release
    collector, content, name = serve("--max-symbol-file", "1", env=KEYS), debug.read_bytes(), \
        build_id(debug)
    sections = sandbox.run("readelf", "-SW", debug).stdout
    start = int(re.search(r"\.debug_info +PROGBITS +\w+ (\w+)", sections)[1], 16) + 30
    for path, body, status, cause in [
        (name, b"", 400, "ELF"), (name, b"hello" * 99, 400, "ELF"),
        (name, content[:-100], 400, "cut short"), ("abcd", content, 400, f"is {name}"),
        (name, content[:start] + bytes(64) + content[start + 64:], 400, ".debug_info"),
        ("..", content, 400, "hex"), (name, content + bytes(1 << 20), 413, "1 MiB"),
    ]:
        reply = collector.request("PUT", f"/api/symbols/{path}", body, AS_CI)
        assert reply.status == status and cause in reply.body.decode(), reply.body
        assert bytes(collector.store) not in reply.body
    assert not list(collector.store.glob("*/symbols/*/*/*"))

    folder = sandbox.directory / "mixed"
    folder.mkdir()
    (folder / "cut").write_bytes(content[:-100])
    (folder / "large").write_bytes(content + bytes(1 << 20))
    shutil.copy(program, folder)
    result = send(sandbox, collector, folder, "absent", status=1)
    assert "1 sent, 0 already there, 3 failed" in result.stdout
    assert all(cause in result.stderr for cause in ["cut short", "1 MiB", "absent"])


def test_debuginfod_clients_fetch_with_the_token(sandbox, serve, release):
    program, debug = release
    collector = serve(env=KEYS)
    send(sandbox, collector, program, debug)
    headers = sandbox.directory / "headers"
    headers.write_text(f"Authorization: Bearer {collector.token}\n")

    def client(cache, url=collector.url, **env):
        return {"DEBUGINFOD_URLS": url, "DEBUGINFOD_CACHE_PATH": sandbox.directory / cache, **env}

    def find(kind, env):
        return sandbox.run("debuginfod-find", kind, build_id(program), env=env)

    with_password = client("a", collector.url.replace("//", f"//me:{collector.token}@"))
    for env in [with_password, client("b", DEBUGINFOD_HEADERS_FILE=headers)]:
        for kind, original in [("debuginfo", debug), ("executable", program)]:
            assert Path(find(kind, env).stdout.strip()).read_bytes() == original.read_bytes()
    for url in [collector.url, collector.url.replace("//", "//me:for-ci@")]:
        assert find("debuginfo", client("c", url)).returncode != 0
    assert collector.get(f"/buildid/{'00' * 20}/debuginfo").status == 404

    gdb = sandbox.run("gdb", "-batch", "-iex", "set debuginfod enabled on", "-ex",
                      "info line append_line", program,
                      env=client("d", DEBUGINFOD_HEADERS_FILE=headers))
    assert re.search(r'Line 1\d of ".*collector_sample.c"', gdb.stdout), gdb.stderr
