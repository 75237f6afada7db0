"""No report is lost or sent twice, whatever other uploaders, the network or a kill do."""

import collections
import fcntl
import json
import random
import re
import subprocess
import threading
import time

from harness import BUILD, FAULTLINE, LINK_FAULTLINE, build_program, wait_until
from upload_fixtures import copy_report, crash, only_line, record, states
from upload_servers import RESET, STALL


def start_uploader(sandbox, server):
    return subprocess.Popen([FAULTLINE, "upload", "--url", server.url], env=sandbox.environment,
                            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def id_in(request):
    return re.search(rb'name="guid"\r\n\r\n(\w+)', request.body)[1].decode()


def upload_unattended(sandbox, server, folder):
    return sandbox.run(BUILD / "libexec" / "faultline" / "faultline-upload", "--automatic",
                       "--dir", folder, env={"FAULTLINE_URL": server.url})


def test_concurrent_uploaders_send_each_report_once(sandbox, server, original):
    dumps = copy_report(original, sandbox, 120)
    server.respond = lambda request: (200, "id")
    uploaders = [start_uploader(sandbox, server) for _ in range(4)]
    assert [uploader.wait() for uploader in uploaders] == [0] * 4
    assert sorted(map(id_in, server.requests)) == sorted(dump.stem for dump in dumps)


def test_threads_of_a_cxx_application_cancel_and_share_its_own_reports(sandbox, server, original,
                                                                       confidant):
    program = build_program(sandbox.directory / "threads", "upload_threads.cc", *LINK_FAULTLINE,
                            "-lfaultline-upload", compiler="g++")
    dumps = copy_report(original, sandbox, 20)
    crash(sandbox, confidant, "null", env={"PRODUCT": "Another"})
    result = sandbox.run(program, server.url, "Confidant", check=True)
    assert result.stdout == "20 of 20 reports not delivered: the upload was cancelled\n"
    assert sorted(map(id_in, server.requests)) == sorted(dump.stem for dump in dumps)


def test_a_thousand_reports_survive_kills_resets_and_stalls(sandbox, server, original):
    dumps = copy_report(original, sandbox, 1000)
    weather, timing = random.Random(1), random.Random(2)
    accepted, faults = collections.Counter(), collections.Counter()
    lock = threading.Lock()

    def respond(request):
        with lock:
            [fault] = weather.choices([None, RESET, STALL, (500,)], [94, 3, 1, 2])
            (faults if fault else accepted)[fault or id_in(request)] += 1
        return fault or (200, f"CrashID={id_in(request)}")

    server.respond = respond
    kills, deadline = 0, time.monotonic() + 300
    uploaders = [start_uploader(sandbox, server) for _ in range(2)]
    while len(accepted) < len(dumps):
        assert time.monotonic() < deadline
        time.sleep(timing.uniform(0, 0.1))
        victim = uploaders.pop(timing.randrange(2))
        victim.kill()
        kills += victim.wait() == -9
        uploaders.append(start_uploader(sandbox, server))
    for uploader in uploaders:
        uploader.kill()
        kills += uploader.wait() == -9
    server.respond = lambda request: accepted.update([id_in(request)]) or (200, id_in(request))
    sandbox.faultline("upload", "--url", server.url)

    assert kills >= 5 and len(faults) == 3
    assert set(accepted) == {dump.stem for dump in dumps}
    assert all(record(dump, ".sent")["server_id"] == dump.stem for dump in dumps)
    assert states(sandbox) == ["sent"] * 1000
    assert sum(accepted.values()) - len(dumps) <= kills, "only a kill may cause a repeat"


def test_a_locked_report_waits_for_its_holder(sandbox, server, original):
    held, free = copy_report(original, sandbox, 2)
    with held.open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        uploader = start_uploader(sandbox, server)
        wait_until(free.with_suffix(".sent").exists)
        assert len(server.requests) == 1
    assert uploader.wait() == 0 and states(sandbox) == ["sent"] * 2


def test_failing_reports_do_not_block_the_rest(sandbox, server, original):
    good = copy_report(original, sandbox)[0]
    copy_report(original, sandbox, 8)
    server.respond = lambda request: (200 if id_in(request) == good.stem else 500, "")
    sandbox.faultline("upload", "--url", server.url, status=1)
    assert len(server.requests) <= 10
    sandbox.faultline("upload", "--url", server.url, status=1)
    assert good.with_suffix(".sent").exists()


def test_a_file_that_is_no_report_is_set_aside(sandbox, server, dump):
    dump.with_name("junk\x1b.dmp").write_text("junk")
    result = sandbox.faultline("upload", "--url", server.url, status=1)
    assert "1 of 2 reports" in only_line(result.stderr) and "junk\\x1b rejected" in result.stdout
    assert states(sandbox) == ["rejected", "sent"] and len(server.requests) == 1


def test_unknown_report(sandbox, server, dump):
    result = sandbox.faultline("upload", "--url", server.url, dump.stem, "xyz", status=1)
    assert "xyz" in only_line(result.stderr) and not server.requests
    result = sandbox.faultline("upload", "--url", server.url, "--dir", "stroe", status=1)
    assert "stroe: No such file" in only_line(result.stderr)


def test_unattended_uploads_back_off_with_jitter(sandbox, server, original):
    dumps = copy_report(original, sandbox, 4)
    server.respond = lambda request: (500, "")
    for _ in range(6):
        sandbox.faultline("upload", "--url", server.url, status=1)
    records = [record(dump, ".retry") for dump in dumps]
    delays = [retry["not_before_ms"] / 1000 - retry["time"] for retry in records]
    assert all(255 < delay < 513 for delay in delays) and max(delays) - min(delays) > 1

    server.respond = lambda request: (200, "id")
    result = upload_unattended(sandbox, server, dumps[0].parent)
    assert result.returncode == 1 and "backing off" in only_line(result.stderr)
    assert states(sandbox) == ["pending"] * 4

    now = int(time.time() * 1000)
    due, almost_due, after_a_clock_change = now, now + 300, now * 2
    for dump, when in zip(dumps, [due, almost_due, after_a_clock_change]):
        dump.with_suffix(".retry").write_text(json.dumps({**records[0], "not_before_ms": when}))
    upload_unattended(sandbox, server, dumps[0].parent)
    assert states(sandbox) == ["pending", "sent", "sent", "sent"]


def test_a_server_that_is_down_is_left_alone_by_new_reports_too(sandbox, server, original):
    [dump] = copy_report(original, sandbox)
    server.respond = lambda request: (404, "")
    for _ in range(6):
        sandbox.faultline("upload", "--url", server.url, status=1)
    dump.unlink()
    copy_report(original, sandbox)
    assert "backing off" in upload_unattended(sandbox, server, dump.parent).stderr
    assert len(server.requests) == 6
