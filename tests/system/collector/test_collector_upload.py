"""What the collector accepts, and that it keeps it."""

import gzip
import http.client
import itertools
import json
import os
import random
import re
import signal
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from collector_harness import BOUNDARY, FORM, foreign_dump, form, zipped
from harness import crashed_thread, functions, wait_until

DUMP = foreign_dump()
GZIP = {"Content-Encoding": "gzip"}


@pytest.mark.parametrize("protocol", ["breakpad", "zip"])
def test_a_crash_arrives_and_is_readable_without_symbols(sandbox, serve, victim, protocol):
    sandbox.crash(victim, "null")
    local, collector = sandbox.show(), serve()
    sandbox.faultline("upload", "--url", collector.url, "--protocol", protocol)
    assert [dump.stem for dump in collector.dumps()] == [local["id"]]
    remote = collector.api(f"reports/{local['id']}/report.json")
    assert "main" in functions(crashed_thread(remote))
    assert functions(crashed_thread(remote)) == functions(crashed_thread(local))
    assert (remote["annotations"], remote["version"]) == (local["annotations"], local["version"])
    assert collector.groups()["groups"][0]["signature"] == local["signature"]


@pytest.mark.parametrize("body, headers", [
    (DUMP, {}),
    (gzip.compress(DUMP[:99]) + gzip.compress(DUMP[99:]), GZIP),
    (form(DUMP), FORM),
    (form(DUMP).removesuffix(b"\r\n"), FORM),
    (form(DUMP), {"content-type": f'Multipart/Form-Data; boundary="{BOUNDARY}"'}),
    (gzip.compress(form(DUMP)), {**FORM, "Content-Encoding": "GZIP"}),
    (zipped({"../../escaped.dmp": DUMP}), {}),
    (form(zipped({"crash.dmp": DUMP})), FORM),
], ids=["bare", "gzip-members", "form", "form-unterminated", "form-quoted", "form-gzip", "zip",
        "zip-in-form"])
def test_every_wrapping_yields_the_same_dump(sandbox, serve, body, headers):
    collector = serve()
    report = collector.upload(body, headers, "/any/path?product=app")
    assert list(sandbox.directory.rglob("*.dmp")) == [collector.store / f"@received/{report}.dmp"]
    assert collector.dumps()[0].read_bytes() == DUMP
    assert collector.request("PUT", "/", DUMP).body == f"CrashID={report}\n".encode()
    assert len(collector.dumps()) == 1 and not collector.leftovers()


def test_curl_sends_a_form_as_breakpad_does(sandbox, serve):
    collector = serve()
    (sandbox.directory / "a.dmp").write_bytes(DUMP)
    sent = sandbox.run("curl", "-sSf", "-H", "Expect:", "-F", "prod=Editor", "-F", "ver=2.0",
                       "-F", "upload_file_minidump=@a.dmp", collector.url)
    report = collector.api(f"reports/{sent.stdout.strip().removeprefix('CrashID=')}")
    assert (report["product"], report["version"]) == ("Editor", "2.0")


def test_crashpad_names_its_product_in_both_the_dump_and_the_form(serve):
    collector, fields = serve(), {"prod": "Editor", "ver": "2.0"}
    id = collector.upload(form(foreign_dump(annotations=fields), fields), FORM)
    shown = collector.api(f"reports/{id}/report.json")
    assert (shown["product"], shown["version"], shown["annotations"]) == ("Editor", "2.0", fields)


def test_a_form_adds_to_our_own_dump_only_what_is_new(sandbox, serve, victim):
    sandbox.crash(victim, "null")
    [dump], collector = sandbox.dumps(), serve()
    fields = {"prod": "victim", "guid": dump.stem, "ver": "4.2", "email": "none"}
    assert collector.upload(form(dump.read_bytes(), fields), FORM) == dump.stem
    shown = collector.api(f"reports/{dump.stem}/report.json")
    assert (shown["version"], shown["annotations"]) == ("4.2", {"ver": "4.2", "email": "none"})


def test_fields_and_files_survive_any_split_of_the_body(serve):
    collector, generator = serve(), random.Random(1)
    fields = {"prod": "Éditeur", "ver": "1.2", "empty": "", "comment": "two\r\n--lines"}
    for serial in range(12):
        files = {"app.log": generator.randbytes(3000) + b"\r\n--\r\n", "empty.txt": b""}
        body, headers = form(foreign_dump(serial), fields, files), FORM
        if serial % 2:
            body, headers = gzip.compress(body), {**FORM, **GZIP}
        cuts = sorted(generator.sample(range(1, len(body)), len(body) // (1 + serial * 9) - 1))
        pieces = (body[start:end] for start, end in zip([0] + cuts, cuts + [None]))
        report = collector.upload(pieces, headers)
        shown = collector.api(f"reports/{report}/report.json")
        assert (shown["product"], shown["version"]) == ("Éditeur", "1.2")
        assert shown["annotations"].keys() == fields.keys()
        assert [file["name"] for file in shown["attachments"]] == list(files)
        for number, content in enumerate(files.values()):
            assert collector.get(f"/api/reports/{report}/attachments/{number}").body == content
        assert collector.get(f"/api/reports/{report}/report.dmp").body == foreign_dump(serial)


@pytest.mark.parametrize("body, headers, status, cause", [
    (b"", {}, 400, "not a minidump"),
    (b"\x7fELF" + bytes(200), {}, 400, "not a minidump"),
    (DUMP[:20], {}, 400, "the upload"),
    (zipped({"notes.txt": "hello"}), {}, 400, "no minidump"),
    (zipped({"a.dmp": DUMP})[:-30], {}, 400, "zip"),
    (form(None, {"prod": "app"}), FORM, 400, "no upload_file_minidump"),
    (form(DUMP)[:-200], FORM, 400, "cut off"),
    (form(DUMP), {"Content-Type": "multipart/form-data"}, 400, "boundary"),
    (gzip.compress(DUMP)[:-4], GZIP, 400, "cut off"),
    (DUMP, GZIP, 400, "damaged"),
    (DUMP, {"Content-Encoding": "br"}, 415, "gzip"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_bad_upload_is_refused_in_one_line(serve, body, headers, status, cause):
    collector = serve()
    reply = collector.post(body, headers)
    assert reply.status == status and cause in reply.body.decode()
    assert reply.body.count(b"\n") == 1 and bytes(collector.store) not in reply.body
    wait_until(lambda: not collector.leftovers())
    assert not collector.dumps()


def test_an_abandoned_upload_leaves_nothing(serve):
    collector = serve()
    with collector.connect() as client:
        client.sendall(b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999\r\n\r\n" + DUMP)
        wait_until(collector.leftovers)
    wait_until(lambda: not collector.leftovers())
    assert not collector.dumps()


def test_simultaneous_repeats_are_stored_once(serve):
    collector = serve()
    bodies = [form(DUMP, {"prod": f"name {number}"}) for number in range(16)]
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(lambda body: collector.upload(body, FORM), bodies))) == 1
    assert len(collector.dumps()) == collector.groups()["totals"]["reports"] == 1


def test_uploading_to_the_same_store_makes_no_copy(sandbox, serve, victim):
    collector = serve(store=sandbox.store)
    sandbox.crash(victim, "null")
    sandbox.faultline("upload", "--url", collector.url)
    assert [report["state"] for report in sandbox.list()] == ["sent"]
    assert collector.groups()["totals"]["reports"] == 1


def test_the_store_is_private_and_can_be_forwarded(sandbox, serve):
    first, second = serve(store=sandbox.store), serve()
    report = first.upload(form(DUMP, {"prod": "app", "ver": "3", "user": "7"}, {"a": b"hi"}), FORM)
    first.groups()
    for path in [sandbox.store, *sandbox.store.rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path
    sandbox.faultline("upload", "--url", second.url)
    shown = second.api(f"reports/{report}/report.json")
    assert (shown["product"], shown["version"], shown["annotations"]["user"]) == ("app", "3", "7")
    assert second.get(f"/api/reports/{report}/attachments/0").body == b"hi"
    sandbox.faultline("rm", report)
    assert not list(sandbox.store.rglob(f"{report}*"))


def test_the_answer_follows_the_syncs(sandbox, serve):
    trace = sandbox.directory / "trace"
    collector = serve(wrapper=["strace", "-D", "-f", "-y", "-s200", "-o", trace, "-e",
                               "trace=fsync,fdatasync,/^rename,/^link,sendto,sendmsg"])
    collector.upload(form(DUMP, {"prod": "app"}), FORM)
    wait_until(lambda: "200 OK" in trace.read_text())
    steps = [r"sync\(\d+<\S+/incoming/", r'\.form"', r"sync\(\d+<\S+/incoming/", r'\.dmp"',
             r"sync\(\d+<\S+/@received>", "200 OK"]
    assert re.search(".*".join(steps), trace.read_text(), re.DOTALL)


def test_nothing_that_was_accepted_is_lost_across_kills(sandbox, serve):
    accepted, serials = {}, itertools.count()

    def send_until_killed(collector):
        try:
            while True:
                dump = foreign_dump(next(serials))
                accepted[collector.upload(form(dump, {"prod": "app"}), FORM)] = dump
        except (OSError, http.client.HTTPException):
            pass

    for goal in (20, 50, 90):
        collector = serve()
        senders = [threading.Thread(target=send_until_killed, args=[collector]) for _ in range(4)]
        for sender in senders:
            sender.start()
        wait_until(lambda: len(accepted) >= goal)
        os.kill(collector.process.pid, signal.SIGKILL)
        collector.process.wait()
        for sender in senders:
            sender.join()

    collector = serve()
    assert not collector.leftovers()
    listed = json.loads(sandbox.faultline("list", "--json", "--dir", collector.store).stdout)
    stored = {report["id"]: Path(report["path"]).read_bytes() for report in listed}
    assert accepted.items() <= stored.items()
    assert collector.groups("product=app")["totals"]["reports"] == len(stored)


def test_a_failed_write_is_no_delivery(sandbox, serve):
    collector = serve(wrapper=["prlimit", "--fsize=1000000"])
    reply = collector.post(foreign_dump(padding=bytes(1100000)))
    assert reply.status == 500 and bytes(collector.store) not in reply.body
    assert "File too large" in collector.log.read_text()
    wait_until(lambda: not collector.leftovers())
    assert not collector.dumps()
    collector.upload(DUMP)
