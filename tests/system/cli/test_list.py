"""`faultline list`, `rm` and `prune`."""

import json
import os
import shutil
from pathlib import Path

import pytest

from harness import Sandbox
from reading import stored_crash


@pytest.fixture(scope="module")
def original(tmp_path_factory, victim, causes):
    sandbox = Sandbox(tmp_path_factory.mktemp("original"))
    crashes = [(victim, "null"), (victim, "assert"), (victim, "null"), (causes, "read_only")]
    return sandbox, [stored_crash(sandbox, *crash).stem for crash in crashes][::-1]


@pytest.fixture
def ids(sandbox, original):
    """Fills the store with four reports, and returns their ids from the newest."""
    shutil.copytree(original[0].store, sandbox.store)
    return original[1]


def listed(sandbox, *arguments):
    return json.loads(sandbox.faultline("list", "--json", *arguments).stdout)


def listed_ids(sandbox, *arguments):
    return [entry["id"] for entry in listed(sandbox, *arguments)]


def mark(sandbox, report_id, suffix, **record):
    [dump] = sandbox.store.rglob(f"{report_id}.dmp")
    dump.with_suffix(suffix).write_text(json.dumps(record))


def test_an_empty_store(sandbox):
    assert sandbox.list() == listed(sandbox, "--group") == []
    assert sandbox.faultline("list").stdout == f"No reports in {sandbox.store}\n"
    assert not sandbox.store.exists()


def test_the_table(sandbox, ids):
    mark(sandbox, ids[1], ".sent", server_id="bp-17")
    mark(sandbox, ids[2], ".rejected", reason="throttled")
    rows = [row.split() for row in sandbox.faultline("list").stdout.splitlines()[1:]]
    assert [row[0] for row in rows] == [report_id[:8] for report_id in ids]
    assert [row[2:] for row in rows[:3]] == [
        ["causes", "write-to-read-only", "read_only", "pending"],
        ["victim", "null-dereference", "fault", "sent"],
        ["victim", "failed-assertion", "do_assert", "rejected:", "throttled"]]
    entries = sandbox.list()
    assert (entries[1]["server_id"], entries[2]["reason"]) == ("bp-17", "throttled")


def test_a_long_reason_keeps_its_end(sandbox, ids):
    reason = "https://crash-reports.eu-west.example.com:8443: HTTP 400: Discarded=throttled"
    mark(sandbox, ids[0], ".rejected", reason=reason)
    assert sandbox.faultline("list").stdout.splitlines()[1].endswith(reason)


def test_filters(sandbox, ids):
    mark(sandbox, ids[3], ".sent")
    signature = sandbox.list()[1]["signature"]
    for arguments, expected in [
            (["--program", "VICTIM"], [1, 2, 3]), (["--cause", "null"], [1, 3]),
            (["--cause", "sigabrt"], [2]), (["--frame", "assert"], [2]), (["--release", "9"], []),
            (["--signature", signature[:6], "--state", "Pending"], [1]), (["-n", "2"], [0, 1]),
            (["--since", "1h"], [0, 1, 2, 3]), (["--older-than", "1h"], [])]:
        assert listed_ids(sandbox, *arguments) == [ids[i] for i in expected]
    for arguments in ["--since", "soon"], ["--state", "lost"], ["--cause", ""]:
        sandbox.faultline("list", *arguments, status=2)


@pytest.mark.parametrize("resolved", [True, False])
def test_groups(sandbox, ids, resolved):
    for companion in [] if resolved else list(sandbox.store.rglob("*.resolved")):
        companion.unlink()
    groups = listed(sandbox, "--group")
    assert [group["ids"] for group in groups] == [[ids[1], ids[3]], [ids[0]], [ids[2]]]
    assert groups[0]["signature"] == sandbox.show(ids[3])["signature"]
    row = sandbox.faultline("list", "--group").stdout.splitlines()[1].split()
    assert row[:5] == ["2", groups[0]["signature"], "victim", "null-dereference", "fault"]


def test_copies_and_strays(sandbox, ids):
    [dump] = sandbox.store.rglob(f"{ids[2]}.dmp")
    for number in range(30):
        shutil.copy(dump, sandbox.store / f"{number:032x}.dmp")
    (sandbox.store / "stray.dmp").write_text("not a dump")
    assert len(listed(sandbox, "--cause", "failed-assertion")) == 31
    assert listed_ids(sandbox, "--cause", "unreadable") == ["stray"]
    shown = [row.split()[0] for row in sandbox.faultline("list").stdout.splitlines()[1:]]
    assert len(set(shown)) == 35


def test_rm(sandbox, ids):
    sandbox.faultline("rm", ids[1], "no-such-id", status=1)
    outside = shutil.copy(sandbox.dumps()[0], sandbox.directory / "outside.dmp")
    sandbox.faultline("rm", outside, status=1)
    assert listed_ids(sandbox) == ids and outside.exists()
    sandbox.faultline("rm", "latest", ids[0], ids[2][:10].upper(), sandbox.list()[3]["path"])
    assert listed_ids(sandbox) == [ids[1]]
    assert [path.stem for path in sandbox.store.rglob("*.resolved")] == [ids[1]]


def test_prune(sandbox, ids):
    mark(sandbox, ids[1], ".sent")
    assert "Would remove 4" in sandbox.faultline("prune", "--all", "--dry-run").stdout
    for arguments, left in [(["--older-than", "1d"], [0, 1, 2, 3]), ([], [0, 2, 3]),
                            (["--program", "victim", "--keep", "1"], [0, 2]), (["--all"], [])]:
        sandbox.faultline("prune", *arguments)
        assert listed_ids(sandbox) == [ids[i] for i in left]


@pytest.mark.parametrize("text", ['a"b', "a\\", "\\u0041", "\u00e9\U0001f600", "'<&/" * 1000],
                         ids=range(5))
def test_json_keeps_any_text(sandbox, ids, text):
    mark(sandbox, ids[0], ".sent", server_id=text)
    output = sandbox.faultline("list", "--json").stdout
    assert output.isascii() and json.loads(output)[0]["server_id"] == text


def test_many_reports_are_removed_by_name(sandbox, ids):
    [original] = sandbox.store.rglob(f"{ids[0]}.dmp")
    names = [f"{number * 37 % 256:02x}-{'AB'[number % 2] * 9}" for number in range(256)]
    paths = [original.with_stem(name) for name in names]
    for path in paths:
        path.hardlink_to(original)
    sandbox.faultline("rm", *[name.replace("-", "").lower()[:10] for name in names[:100]],
                      *paths[100:200])
    assert sorted(listed_ids(sandbox)) == sorted(ids + names[200:])


def test_each_of_thousands_keeps_its_own_headline_and_state(sandbox, ids):
    originals, expected = listed(sandbox), {}
    for number in range(3000):
        original = originals[number % len(originals)]
        copy = sandbox.store / f"folder{number % 3}" / f"{number:032x}.dmp"
        copy.parent.mkdir(exist_ok=True)
        for suffix in [".dmp", ".resolved"] if number % 7 else [".dmp"]:
            os.link(Path(original["path"]).with_suffix(suffix), copy.with_suffix(suffix))
        if number % 5 == 0:
            copy.with_suffix(".sent").write_text("{}")
        expected[copy.stem] = {**original, "id": copy.stem, "path": str(copy),
                               "state": "pending" if number % 5 else "sent"}
    assert {row["id"]: row for row in listed(sandbox) if row["id"] not in ids} == expected
