"""What users decide about groups, what is new or rising, searching, and removing a user's data."""

import contextlib
import json
import re
import sqlite3
import uuid
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from collector_harness import DAY, HOUR, MIB, foreign_dump
from harness import crashed_thread, wait_until


def titles(listing):
    return sorted(group["title"][-2:] for group in listing["groups"])


def test_a_resolved_group_regresses_only_in_a_later_version(serve):
    collector = serve()
    signature = collector.group_of(collector.crash(version="1.9"))["signature"]
    assert collector.triage(signature, status="resolved")["resolved_after"] == "1.9"
    for version in ["1.9", "1.2", "1.9-rc1"]:
        assert collector.group_of(collector.crash(version=version))["status"] == "resolved"
    group = collector.group_of(collector.crash(version="1.10"))
    assert (group["status"], group["regressed_in"]) == ("regressed", "1.10")

    collector.triage(signature, resolved_in=" 2.0 ")
    assert collector.group_of(collector.crash(version="2.0-rc1"))["status"] == "resolved"
    assert collector.group_of(collector.crash(version="v2.0.0"))["status"] == "regressed"
    collector.triage(signature, status="ignored")
    assert collector.group_of(collector.crash(version="3"))["status"] == "ignored"
    assert collector.groups("status=open,regressed")["groups"] == []
    assert collector.groups("status=open")["statuses"]["ignored"] == 1


def test_a_typed_version_is_understood_or_refused(serve):
    collector = serve()
    signature = collector.group_of(collector.crash(version="1.9"))["signature"]
    for typed in ["a1b2c3d", "next", "2.1 or later", "release-2.1", "in the next one"]:
        reply = collector.change(signature, resolved_in=typed)
        assert reply.status == 400 and f'"{typed}"'.encode() in reply.body
        assert b'such as "1.9"' in reply.body
    assert collector.api(f"groups/{signature}")["status"] == "open"
    for typed in ["v2.1", " 2.1 ", "in 2.1", "Fixed in  version 2.1"]:
        assert collector.triage(signature, resolved_in=typed)["resolved_in"].lstrip("v") == "2.1"
        for version, status in [("2.0", "resolved"), ("dev", "resolved"), ("2.1", "regressed")]:
            assert collector.group_of(collector.crash(version=version))["status"] == status


@pytest.mark.parametrize("fix, earlier, later", [
    ("a1b2c3d", ["ffffff1", "1234567", "bbbbbb2", "1.9"], "0c0ffee"),  # a commit that never crashed
    ("commit A1B2C3D", ["ffffff1"], "a1b2c3d" + "e" * 33),
    ("7654321", ["ffffff1", "bbbbbb2"], "0c0ffee"),
    ("bbbbbb2", ["ffffff1", "1234567", "1.9"], "bbbbbb2"),
    (None, ["1234567", "ffffff1", "1.9"], "bbbbbb2"),
])
def test_only_a_later_commit_regresses_a_group(serve, fix, earlier, later):
    collector = serve()
    for bug, version, days in [(1, "1.9", 4), (0, "1234567", 3), (0, "ffffff1", 2),
                               (1, "bbbbbb2", 1)]:
        collector.crash(bug, version, days * DAY)
    signature = collector.group_of(collector.crash(version="ffffff1"))["signature"]
    collector.triage(signature, status="resolved", resolved_in=fix)
    for version in earlier:
        assert collector.group_of(collector.crash(version=version))["status"] == "resolved", version
    assert collector.group_of(collector.crash(version=later, age=-9))["regressed_in"] == later


def test_merged_groups_count_as_one_until_they_are_split(serve):
    collector = serve()
    first, second, other = (collector.group_of(collector.crash(bug, product=product))["signature"]
                            for bug, product in [(1, "app"), (2, "app"), (3, "other")])
    merged = collector.triage(second, merged_into=first)
    assert (merged["signature"], merged["count"]) == (first, 2)
    assert [part["signature"] for part in merged["merged"]] == [second]
    assert collector.group_of(collector.crash(2))["count"] == 3
    assert collector.api(f"reports?signature={second}")["total"] == 3
    for signature, changes, status, cause in [
        (first, {"merged_into": second}, 400, "itself"),
        (first, {"merged_into": other}, 400, "one product"),
        (first, {"merged_into": "0"}, 400, "no group"),
        (first, {"note": "lost", "status": "done"}, 400, "status must be"),
        (first, {"status": "ignored", "resolved_in": "2"}, 400, "resolved_in"),
        (first, {"notes": "x"}, 400, "notes"),
        (first, {"note": "x" * 10001}, 400, "10000"),
        (first, {"note": "x" * 70000}, 413, "64 KiB"),
        ("0", {"note": "x"}, 404, "no group"),
    ]:
        reply = collector.change(signature, **changes)
        assert reply.status == status and cause in reply.body.decode()
    assert collector.api(f"groups/{first}")["note"] is None
    assert collector.triage(second, merged_into=None)["count"] == 2
    assert collector.api(f"groups/{first}")["count"] == 1


def test_another_site_cannot_change_a_group(serve):
    collector = serve()
    signature = collector.group_of(collector.crash())["signature"]
    for headers, status in [
        ({"Authorization": ""}, 401), ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403), ({"Sec-Fetch-Site": "same-site"}, 403),
    ]:
        assert collector.change(signature, headers, status="ignored").status == status
    assert collector.api(f"groups/{signature}")["status"] == "open"
    assert collector.change(signature, {"Origin": collector.url[:-1]}, note="").status == 200


@pytest.mark.parametrize("loses_index", [False, True])
def test_triage_follows_reports_into_their_new_groups(sandbox, serve, victim, loses_index):
    sandbox.crash(victim, "null")
    collector = serve()
    report = collector.upload(sandbox.dumps()[0].read_bytes())
    old = collector.group_of(report)
    part = collector.group_of(collector.crash(product=old["product"]))["signature"]
    collector.triage(part, merged_into=old["signature"])
    collector.triage(old["signature"], resolved_in="7", note="Émile is on it\n<b>")
    collector.process.kill()
    collector.process.wait()
    for path in collector.store.glob("@received/index.sqlite*") if loses_index else []:
        path.unlink()

    restarted = serve("--symbols", victim)
    assert restarted.token == collector.token
    new = restarted.group_of(report)
    assert new["signature"] != old["signature"] and new["title"].endswith("in fault")
    assert (new["status"], new["resolved_in"], new["count"]) == ("resolved", "7", 2)
    assert new["note"] == "Émile is on it\n<b>"
    for signature in [old["signature"], part]:
        assert restarted.api(f"groups/{signature}")["signature"] == new["signature"]
    listed = sandbox.faultline("list", "--json", "--dir", restarted.store,
                               "--signature", new["signature"])
    assert [row["id"] for row in json.loads(listed.stdout)] == [report]

    restarted.triage(new["signature"], note="fixed")
    (restarted.store / "grouping.rules").write_text("skip function fault\n")
    wait_until(lambda: restarted.group_of(report)["title"].endswith("in do_null"))
    assert restarted.api(f"groups/{old['signature']}")["note"] == "fixed"


def test_links_from_the_first_release_lead_to_the_new_groups(sandbox, serve):
    inbox, report = sandbox.directory / "collected" / "@received", "ab" * 16
    inbox.mkdir(parents=True)
    (inbox / f"{report}.dmp").write_bytes(foreign_dump())
    with contextlib.closing(sqlite3.connect(inbox / "index.sqlite")) as index, index:
        index.execute("CREATE TABLE reports (id, path, size, time, product, version, signature, "
                      "title, analyzed)")
        index.execute("INSERT INTO reports VALUES (?, ?, 9, 9, 'app', '', '0123456789abcdef', "
                      "'abort', 1)", [report, f"@received/{report}.dmp"])
    collector = serve()
    assert collector.group_of(report) == collector.api("groups/0123456789abcdef")


def test_a_damaged_triage_file_is_not_discarded(sandbox, serve):
    collector = serve()
    collector.stop()
    path = collector.store / "@received" / "triage.sqlite"
    path.write_text("damaged" * 99)
    result = sandbox.faultline("serve", "--port", "0", "--dir", collector.store, status=1)
    assert "triage.sqlite" in result.stderr and path.read_text() == "damaged" * 99


def test_new_and_rising_groups_are_told_apart(serve):
    collector = serve()
    crashes = [(1, "1.9", 60 * DAY), (1, "1.10", 2 * DAY), (2, "1.10", 3 * DAY),
               *[(3, "1.2", HOUR)] * 5, (3, "1.2", 3 * DAY),
               *[(4, "1.9", day * DAY + HOUR) for day in [0] * 5 + [1, 2, 3, 4, 5, 6] * 2]]
    for bug, version, age in crashes:
        collector.crash(bug, version, age)
    listing = collector.groups("version=1.10&sort=first_seen")
    assert [release["version"] for release in listing["releases"]] == ["1.10", "1.9", "1.2"]
    new, old = listing["groups"]
    assert (new["new"], old["new"], old["first_version"], old["count"]) == (True, False, "1.9", 1)
    assert old["last_seen"] - old["first_seen"] >= 58 * DAY - HOUR
    for query, expected in {"trend=new": ["02"], "trend=new&version=1.9": ["01", "04"],
                            "trend=rising": ["03"], "days=1": ["03", "04"]}.items():
        assert titles(collector.groups(query)) == expected, query
    for query, total in {"days=1": 10, "days=all": len(crashes), "days=7&search=0x1001": 1}.items():
        listing = collector.groups(query)
        assert listing["totals"]["reports"] == sum(listing["timeline"]["counts"]) == total


def test_search_finds_what_people_paste(sandbox, serve, victim):
    sandbox.crash(victim, "assert")
    collector, shown = serve(), sandbox.show()
    sandbox.faultline("upload", "--url", collector.url)
    bob = collector.crash(user="bob", place="ZÜRICH 100%")
    collector.crash(user="bobby")
    collector.groups()
    own, main = shown["id"], next(frame for frame in crashed_thread(shown)["frames"]
                                  if frame["function"] == "main")
    for search, expected in {
        "zürich 100%": bob, f"Saved as {own[:8]}": own, f" CrashID={bob.upper()}\r\n": bob,
        str(uuid.UUID(bob)): bob, f"/var/crash/{own}.dmp": own, shown["signature"]: own,
        "MAIN": own, f"victim.c:{main['line']}": own, shown["abort_message"].strip()[-20:]: own,
        "main  SIGABRT\tvictim": own, "zürich bob": bob, '"zürich 100" user': bob,
        shown["abort_message"]: own,
    }.items():
        found = collector.api(f"reports?search={quote(search)}")["reports"]
        assert [report["id"] for report in found] == [expected], search
    for search in ["main bob", '"100 zürich"', "b o b z ü r i absent"]:
        assert collector.groups(f"search={quote(search)}")["groups"] == [], search
    assert collector.api("reports?search=bob")["total"] == 2
    assert [row["id"] for row in collector.api("reports?annotation=user=bob")["reports"]] == [bob]
    for query in ["user=bob", "annotation=bob", "search", "days=1&days=2", "status=done"]:
        for path in ["groups", "reports", f"reports/{bob}"]:
            reply = collector.get(f"/api/{path}?{query}")
            assert reply.status == 400 and query.split("=")[0].encode() in reply.body


@pytest.mark.parametrize("state", ["running", "killed", "without its index"])
def test_removing_a_users_reports_leaves_nothing_of_them(sandbox, serve, state):
    collector = serve()
    reports = [collector.crash(user=["zoe", "zoey"][serial % 2], secret=f"s{serial % 2}cret")
               for serial in range(120)]
    collector.groups()
    if state == "killed":
        collector.process.kill()
        collector.process.wait()
        (collector.store / "@received" / "incoming" / "upload.part").write_text("s0cret")
    if state == "without its index":
        collector.stop()
        (collector.store / "@received" / "index.sqlite").unlink()
    selection = ["--dir", collector.store, "--annotation", "user=zoe"]
    listed = json.loads(sandbox.faultline("list", "--json", *selection).stdout)
    assert {report["id"] for report in listed} == set(reports[::2])
    assert "Removed 60 of" in sandbox.faultline("prune", *selection).stdout
    left = b"".join(path.read_bytes() for path in collector.store.rglob("*") if path.is_file())
    assert b"s1cret" in left and b"s0cret" not in left
    assert not [report for report in reports[::2] if report.encode() in left]
    assert (collector if state == "running" else serve()).groups()["totals"]["reports"] == 60
    sandbox.faultline("prune", "--dir", collector.store, "--annotation", "user", status=2)


def test_a_full_store_drops_repeats_and_keeps_their_counts(serve):
    collector, size = serve("--max-disk", "1"), MIB // 10
    repeats = {version: [collector.crash(1, version, (20 - serial) * HOUR, padding=size)
                         for serial in range(12)] for version in ["1", "2"]}
    others = [collector.crash(bug, padding=size) for bug in range(2, 7)]
    kept = [reports[end] for reports in repeats.values() for end in (0, -1)] + others
    assert {dump.stem for dump in collector.dumps()} == set(kept)
    assert collector.post(foreign_dump(padding=bytes(size))).status == 507
    assert collector.api("status")["full"]
    assert "dropped" in collector.log.read_text() and "refusing" in collector.log.read_text()

    collector.stop()
    logged = re.findall(r"dropped (\d+) .*\((\d+) since", collector.log.read_text())
    assert sum(int(count) for count, _ in logged) == int(logged[-1][1]) == 20
    collector = serve("--max-disk", "1", "--reindex")
    group = collector.group_of(kept[0])
    assert (group["count"], group["dropped"], sum(group["timeline"])) == (24, 20, 24)
    assert [row["count"] for row in group["versions"]] == [12, 12]


def test_counts_of_repeats_go_with_their_groups_last_report(sandbox, serve):
    collector = serve("--max-disk", "1")
    for bug in [1, 2] * 8:
        collector.crash(bug, padding=MIB // 10)
    gone, kept = collector.groups()["groups"]
    collector.triage(gone["signature"], note="known")
    sandbox.faultline("prune", "--dir", collector.store, "--signature", gone["signature"])
    [latest] = collector.api("reports?limit=1")["reports"]
    sandbox.faultline("rm", "--dir", collector.store, latest["id"])
    listing = collector.groups()
    assert (listing["totals"]["reports"], listing["dropped"]) == (7, kept["dropped"])
    assert gone["dropped"] > 0 and kept["dropped"] > 0

    report = collector.crash(int(gone["title"][-1]))
    for restarts in [False, True]:
        if restarts:
            collector.stop()
            collector = serve()
        group = collector.group_of(report)
        assert (group["total"], group["dropped"], group["note"]) == (1, 0, "known")


def test_a_removal_holds_up_neither_readers_nor_uploads(sandbox, serve):
    collector = serve("--max-disk", "1")
    reports = [collector.crash(padding=MIB // 10) for _ in range(9)]
    signature = collector.group_of(reports[0])["signature"]
    collector.stop()  # so that all is committed
    collector = serve("--max-disk", "1")
    path = collector.store / "@received" / "index.sqlite"
    with contextlib.closing(sqlite3.connect(path)) as reader, ThreadPoolExecutor() as pool:
        reader.execute("BEGIN")  # the rewrite waits for this reader, for up to five seconds
        assert reader.execute("SELECT count(*) FROM reports").fetchone() == (9,)
        removal = pool.submit(sandbox.faultline, "rm", "--dir", collector.store, reports[1])
        wait_until(lambda: path.with_name("index.sqlite-wal").stat().st_size > 0)
        change = pool.submit(collector.triage, signature, note="meanwhile")
        collector.crash(padding=MIB // 2)
        dropped = collector.api("groups")["dropped"]
        assert dropped > 0 and not removal.done()
        reader.rollback()
        assert removal.result() and change.result()["note"] == "meanwhile"
    collector.stop()
    group = serve().group_of(reports[0])
    assert (group["total"], group["dropped"]) == (9, dropped)
