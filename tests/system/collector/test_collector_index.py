"""Groups, lists and downloads, and the process that symbolizes for them."""

import contextlib
import http.server
import json
import os
import re
import shutil
import threading
import time
import zipfile

import pytest

from collector_harness import FORM, foreign_dump, form
from harness import crashed_thread, functions, wait_until

DAY = 86400


@pytest.fixture
def stocked(serve):
    """Three groups, told apart by their counts, with crashes of known ages in days."""
    collector, now = serve(), int(time.time())
    crashes = [("editor", "1.0", 0x401000, 40), ("editor", "1.0", 0x401000, 3),
               ("editor", "1.1", 0x401000, 3), ("editor", "1.1", 0x402000, 2),
               ("editor", "1.1", 0x402000, 1), ("shell", "7", 0x401000, 9)]
    for serial, (product, version, pc, days) in enumerate(crashes):
        dump = foreign_dump(serial, pc=pc, time=now - days * DAY)
        collector.upload(form(dump, {"prod": product, "ver": version}), FORM)
    collector.now = now
    return collector


def counts(listing):
    return [group["count"] for group in listing["groups"]]


def test_groups_are_counted_sorted_and_filtered(stocked):
    listing = stocked.groups()
    assert listing["totals"] == {"groups": 3, "reports": 6, "waiting": 0}
    largest = listing["groups"][0]
    assert largest["first_seen"] == stocked.now - 40 * DAY
    assert largest["last_seen"] == stocked.now - 3 * DAY
    assert {row["version"]: row["count"] for row in largest["versions"]} == {"1.1": 1, "1.0": 2}
    timeline = listing["timeline"]
    assert len(timeline["counts"]) == 30 and sum(timeline["counts"]) == 5
    day = (stocked.now - 3 * DAY - timeline["start"]) // timeline["step"]
    assert timeline["counts"][day] == largest["timeline"][day] == sum(largest["timeline"]) == 2

    for query, expected in {
        "": [3, 2, 1], "sort=last_seen": [2, 3, 1], "sort=first_seen": [2, 1, 3],
        "offset=1&limit=1": [2], "product=shell": [1], "version=1.1": [2, 1],
        "search=APP%2B0x2000": [2], f"search={largest['signature'][:8]}": [3],
        "product=%27%20OR%201--": [], "search=%25": [],
    }.items():
        assert counts(stocked.groups(query)) == expected, query
    reports = stocked.api(f"reports?signature={largest['signature']}&version=1.0")["reports"]
    assert [report["time"] for report in reports] == [largest["last_seen"], largest["first_seen"]]


def test_bad_queries_are_named(serve):
    collector = serve()
    for query in ["days=0", "limit=1001", "offset=-1", "offset=1x", "sort=size", "product=%ff"]:
        reply = collector.get(f"/api/groups?{query}")
        assert reply.status == 400 and query.split("=")[0].encode() in reply.body
    report = collector.upload(foreign_dump())
    for path in ["/api/reports/none", "/api/reports/%ff", "/api/other", "/index.sqlite",
                 f"/api/reports/{report}/../index.sqlite", f"/api/reports/{report}/summary"]:
        assert collector.get(path).status == 404, path
    assert collector.get(f"/api/reports/{report}/attachments/0").status == 422


def test_a_clock_that_is_ahead_does_not_keep_a_group_on_top(serve):
    collector = serve()
    collector.upload(foreign_dump(time=int(time.time()) + 999 * DAY))
    assert collector.groups()["groups"][0]["last_seen"] <= time.time()


def test_the_index_is_rebuilt_from_the_store(stocked, serve):
    def contents(collector):
        groups = [{**group, "timeline": None} for group in collector.groups()["groups"]]
        return groups, sorted(collector.api("reports")["reports"], key=str)

    before, index = contents(stocked), stocked.store / "@received" / "index.sqlite"
    stocked.stop()
    for damage in [index.unlink, lambda: index.write_text("not a database" * 99),
                   lambda: os.truncate(index, 8192)]:
        damage()
        collector = serve()
        assert contents(collector) == before
        collector.stop()


def test_changes_by_other_programs_are_noticed(sandbox, stocked, victim):
    oldest = stocked.api("reports")["reports"][-1]
    stocked.groups()
    sandbox.faultline("rm", "--dir", stocked.store, oldest["id"])
    sandbox.crash(victim, "null", env={"FAULTLINE_DIR": stocked.store})
    wait_until(lambda: counts(stocked.groups()) == [2, 2, 1, 1])
    assert min(group["first_seen"] for group in stocked.groups()["groups"]) == stocked.now - 9 * DAY


@pytest.fixture
def bare_dump(sandbox, victim):
    """A real crash with none of its resolved frames. Its program is still where the dump says."""
    sandbox.crash(victim, "null")
    return sandbox.dumps()[0].read_bytes()


def names(collector, report):
    return functions(crashed_thread(collector.api(f"reports/{report}/report.json")))


def test_symbols_that_arrive_later_regroup_a_report(sandbox, serve, victim, bare_dump):
    symbols = sandbox.directory / "symbols"
    (symbols / "1.0").mkdir(parents=True)
    collector = serve("--symbols", symbols)
    report = collector.upload(bare_dump)
    assert "victim+0x" in collector.groups()["groups"][0]["title"]
    shutil.copy(victim, symbols / "1.0" / "renamed.debug")
    wait_until(lambda: collector.groups()["groups"][0]["title"] == "null-dereference in fault")
    assert names(collector, report)[:2] == ["fault", "do_null"]

    bundle = sandbox.directory / "bundle.zip"
    bundle.write_bytes(collector.get(f"/api/reports/{report}/report.zip").body)
    with zipfile.ZipFile(bundle) as archive:
        assert archive.read("report.dmp") == bare_dump
        assert json.loads(archive.read("report.json"))["id"] == report
        assert archive.read("report.txt") == collector.get(f"/api/reports/{report}/report.txt").body


def test_the_servers_symbols_win_over_the_clients_names(sandbox, serve, victim, bare_dump):
    [resolved] = wait_until(lambda: list(sandbox.store.rglob("*.resolved")))
    altered = resolved.read_bytes().replace(b"do_null", b"do_else")
    body = form(bare_dump, files={"faultline_resolved": altered})
    without, informed = serve(), serve("--symbols", victim, store=sandbox.directory / "other")
    assert "do_else" in names(without, without.upload(body, FORM))
    assert "do_null" in names(informed, informed.upload(body, FORM))


def test_no_file_that_a_dump_names_is_touched(sandbox, serve, victim, bare_dump):
    symbols, trace = shutil.copy(victim, sandbox.directory / "symbols"), sandbox.directory / "trace"
    collector = serve("--symbols", symbols,
                      wrapper=["strace", "-D", "-f", "-o", trace, "-e", "trace=%file"])
    for dump in [bare_dump, foreign_dump(module=str(victim))]:
        report = collector.upload(dump)
        for file in ["report.json", "report.txt", "report.zip"]:
            assert collector.get(f"/api/reports/{report}/{file}").status == 200
    collector.groups()
    calls = trace.read_text()
    assert str(symbols) in calls
    assert str(victim) not in calls and "victim.c" not in calls


@contextlib.contextmanager
def debuginfod(answer):
    """A server whose `answer` takes a path, and gives a file's content or None."""
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            content = answer(self.path)
            self.send_response(200 if content else 404)
            self.send_header("Content-Length", str(len(content or b"")))
            with contextlib.suppress(OSError):
                self.end_headers()
                self.wfile.write(content or b"")

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}"}
        finally:
            server.shutdown()


def test_debuginfod_is_asked_only_on_request(sandbox, serve, victim, bare_dump):
    build_id = re.search(r"Build ID: (\w+)", sandbox.run("readelf", "-n", victim).stdout)[1]
    with debuginfod(lambda path: victim.read_bytes() if build_id in path else None) as env:
        offline = serve(env=env)
        assert "do_null" not in names(offline, offline.upload(bare_dump))
        online = serve("--debuginfod", env=env, store=sandbox.directory / "other")
        assert "do_null" in names(online, online.upload(bare_dump))


def test_a_report_that_takes_too_long_harms_no_other(serve, bare_dump):
    released = threading.Event()
    with debuginfod(lambda path: released.wait(30) and None) as env:
        collector = serve("--debuginfod", "--max-symbolize-time", "2", env=env)
        slow = collector.upload(bare_dump)
        collector.upload(foreign_dump())
        reply = collector.get(f"/api/reports/{slow}/report.json")
        titles = {group["title"] for group in collector.groups()["groups"]}
        released.set()
    assert reply.status == 422 and b"limit of 2 s" in reply.body
    assert titles == {"Could not be symbolized", "null-dereference in app+0x1234"}
    assert collector.get(f"/api/reports/{slow}/report.dmp").body == bare_dump


def test_the_symbolizer_is_held_to_its_memory(serve):
    collector = serve("--max-symbolize-memory", "16")
    heavy = collector.upload(form(foreign_dump(1), files={"big": bytes(20 << 20)}), FORM)
    light = collector.upload(form(foreign_dump(2), files={"small": b"x"}), FORM)
    reply = collector.get(f"/api/reports/{heavy}/report.json")
    assert reply.status == 422 and b"memory" in reply.body
    assert collector.api(f"reports/{light}/report.json")["id"] == light


def test_a_failed_report_is_tried_again_at_the_next_start(serve):
    collector = serve("--max-symbolize-memory", "16")
    heavy = collector.upload(form(foreign_dump(), files={"big": bytes(20 << 20)}), FORM)
    assert collector.group_of(heavy)["title"] == "Could not be symbolized"
    assert collector.change(collector.group_of(heavy)["signature"], note="x").status == 400
    collector.stop()
    assert serve().group_of(heavy)["title"] == "null-dereference in app+0x1234"


def test_a_backlog_is_grouped_whole_around_a_report_that_fails(sandbox, serve):
    received = sandbox.directory / "collected" / "@received"
    received.mkdir(parents=True, mode=0o700)
    for serial in range(1200):
        dump = foreign_dump(serial, pc=0x401000 + serial % 3)
        (received / f"{serial:032x}.dmp").write_bytes(dump[:4] if serial == 600 else dump)
    counts = {group["title"]: group["count"] for group in serve().groups("days=all")["groups"]}
    assert counts == {"null-dereference in app+0x1000": 399, "null-dereference in app+0x1001": 400,
                      "null-dereference in app+0x1002": 400, "Could not be symbolized": 1}


def test_symbols_that_reach_debuginfod_late_regroup_all_their_reports(sandbox, serve, victim):
    build_id = re.search(r"Build ID: (\w+)", sandbox.run("readelf", "-n", victim).stdout)[1]
    for _ in range(3):
        sandbox.crash(victim, "null")
    files = {}
    with debuginfod(lambda path: files.get(path.split("/")[2])) as env:
        collector = serve("--debuginfod", env={**env, "DEBUGINFOD_CACHE_PATH": "before"},
                          cwd=sandbox.directory)
        for dump in sandbox.dumps():
            collector.upload(dump.read_bytes())
        assert "victim+0x" in collector.groups()["groups"][0]["title"]
        collector.stop()
        files[build_id] = victim.read_bytes()
        collector = serve("--debuginfod", env=env)
        wait_until(lambda: [(group["title"], group["count"]) for group in
                            collector.groups()["groups"]] == [("null-dereference in fault", 3)])


@pytest.mark.parametrize("has_symbols", [False, True])
def test_the_command_line_has_the_collectors_groups(sandbox, serve, victim, has_symbols):
    """Also where this machine has the program at the path that the dumps name."""
    collector = serve(*["--symbols", victim] * has_symbols)
    for bug in ["null", "assert"]:
        sandbox.crash(victim, bug)
    for dump in sandbox.dumps():
        collector.upload(dump.read_bytes())
    sandbox.crash(victim, "null")
    sandbox.faultline("upload", "--url", collector.url)
    collector.groups()
    groups = {row["id"]: row["signature"] for row in collector.api("reports")["reports"]}
    store = ["--dir", collector.store]
    for report in groups:
        sandbox.faultline("show", *store, report)
    listed = json.loads(sandbox.faultline("list", "--json", "--cause", "-", *store).stdout)
    assert {row["id"]: row["signature"] for row in listed} == groups
    for signature in set(groups.values()):
        sandbox.faultline("prune", "--signature", signature, *store)
    assert collector.dumps() == []


def test_the_collectors_symbols_also_group_a_local_report(sandbox, serve, victim):
    stripped = sandbox.directory / "victim"
    sandbox.run("strip", "-o", stripped, victim)
    sandbox.crash(stripped, "null")
    [group] = serve("--symbols", victim, store=sandbox.store).groups()["groups"]
    [listed] = json.loads(sandbox.faultline("list", "--json").stdout)
    assert (listed["signature"], listed["top_frame"]) == (group["signature"], "fault")
