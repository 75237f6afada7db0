"""Uploads that the library starts: after a crash, at the next start, and in a container."""

import json
import os
import shutil
import signal
import threading
import time
from pathlib import Path

import pytest

from harness import wait_until
from upload_fixtures import crash, record, states
from upload_servers import SENTRY_KEY, STALL, Server, free_port

AS_PID_1 = ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--mount-proc"]


def test_a_report_goes_right_after_the_crash(sandbox, server, confidant):
    server.speak("sentry")
    dump = crash(sandbox, confidant, "null", env={"FAULTLINE_URL": server.dsn})
    wait_until(dump.with_suffix(".sent").exists)
    [request] = server.requests
    assert SENTRY_KEY.encode() not in request.body + dump.read_bytes()


def test_an_unmodified_program_s_report_arrives_with_names(sandbox, server, victim):
    sandbox.crash(victim, "null", env={"FAULTLINE_URL": server.url, "FAULTLINE_PRINT": 0})
    wait_until(lambda: states(sandbox) == ["sent"])
    assert b"do_null" in server.requests[0].form()["faultline_resolved"]


def test_pending_reports_go_at_the_next_start(sandbox, confidant):
    port = free_port()
    settings = {"FAULTLINE_URL": f"http://127.0.0.1:{port}/submit"}
    dump = crash(sandbox, confidant, "null", env=settings)
    wait_until(dump.with_suffix(".retry").exists)
    assert "refused" in record(dump, ".retry")["reason"]
    with Server(port=port):
        assert sandbox.run(confidant, "wait", env=settings).stdout == "no child\n"
        wait_until(dump.with_suffix(".sent").exists)


def test_a_stalled_server_does_not_hold_up_the_start(sandbox, server, confidant):
    dump = crash(sandbox, confidant, "null")
    server.script(STALL)
    sandbox.run(confidant, env={"FAULTLINE_URL": server.url}, check=True)
    wait_until(lambda: server.requests)
    assert not dump.with_suffix(".retry").exists()


def test_a_program_sends_only_its_own_reports_to_their_own_server(sandbox, server, confidant):
    crash(sandbox, confidant, "null", env={"PRODUCT": "Another"})
    server.script((500,))
    elsewhere = crash(sandbox, confidant, "null", env={"FAULTLINE_URL": f"{server.origin}/old"})
    wait_until(elsewhere.with_suffix(".retry").exists)
    own = crash(sandbox, confidant, "null")
    result = sandbox.faultline("upload", "--automatic", "--dir", own.parent, "--url", server.url)
    assert "uploaded 1 report" in result.stderr
    assert own.with_suffix(".sent").exists() and states(sandbox) == ["pending", "pending", "sent"]


def in_appimage(sandbox, program, mount):
    (sandbox.directory / mount).mkdir()
    return shutil.copy(program, sandbox.directory / mount)


@pytest.fixture(params=["pid-1", "under-a-shell", "service", "appimage"])
def doomed(request, sandbox, confidant):
    """Crashes where the uploader could not outlive the process."""
    def run(**env):
        return sandbox.run(*command, "null", env={"FAULTLINE_UPLOAD_WAIT_MS": 30000, **env,
                                                  **variables})

    variables = {"INVOCATION_ID": "1"} if request.param == "service" else {}
    command = {
        "pid-1": [*AS_PID_1, confidant],
        "under-a-shell": [*AS_PID_1, "sh", "-c", 'sh -c \'"$@"; exit\' sh "$@"; exit', "sh",
                          confidant],
        "service": [confidant],
        "appimage": [in_appimage(sandbox, confidant, ".mount_AppXk3dQ1")],
    }[request.param]
    return run


def last_message(result):
    return [line for line in result.stderr.splitlines() if line.startswith("faultline:")][-1]


@pytest.mark.parametrize("reply, state, ending", [
    ((200, "id"), "sent", "uploaded 1 report"), ((503, "busy"), "pending", "HTTP 503: busy")],
    ids=["accepted", "failed"])
def test_a_process_waits_where_the_uploader_would_die(sandbox, server, doomed, reply, state,
                                                      ending):
    server.script(reply)
    result = doomed(FAULTLINE_URL=server.url)
    assert result.returncode in (-signal.SIGSEGV, 128 + signal.SIGSEGV)
    assert last_message(result).endswith(ending) and states(sandbox) == [state]


def test_a_quiet_crash_waits_in_silence(sandbox, server, confidant):
    result = sandbox.run(*AS_PID_1, confidant, "null",
                         env={"FAULTLINE_URL": server.url, "FAULTLINE_PRINT": 0})
    assert result.stderr == "" and states(sandbox) == ["sent"]


def test_a_crash_loop_waits_for_a_silent_server_once(sandbox, server, confidant):
    def crash_as_pid_1(wait_ms):
        return last_message(sandbox.run(*AS_PID_1, confidant, "null", env={
            "FAULTLINE_URL": server.url, "FAULTLINE_UPLOAD_WAIT_MS": wait_ms}))

    server.respond = lambda request: STALL
    for waited in 300, 30, 30:
        assert f"did not finish in {waited} ms" in crash_as_pid_1(300)
    [marker] = sandbox.store.glob("*/upload-timed-out")
    os.utime(marker, (0, 0))
    server.speak("breakpad")
    assert crash_as_pid_1(30000).endswith("uploaded 4 reports") and not marker.exists()


def test_a_crash_does_not_wait_for_backing_off_to_end(sandbox, confidant):
    settings = {"FAULTLINE_URL": f"http://127.0.0.1:{free_port()}/"}
    sandbox.run(*AS_PID_1, confidant, "null", env=settings)
    [pause] = sandbox.store.glob("*.delay")
    pause.write_text(json.dumps({**record(pause, ".delay"),
                                 "not_before_ms": int(time.time() * 1000) + 4900}))
    result = sandbox.run(*AS_PID_1, confidant, "null", env=settings)
    assert "backing off" in last_message(result)


@pytest.mark.parametrize("wait_ms, messages", [(1, 1), (0, 0)])
def test_a_late_uploader_goes_on_without_our_stderr(sandbox, server, confidant, wait_ms, messages):
    has_ended = threading.Event()
    server.respond = lambda request: has_ended.wait(60) and (200, "id")
    result = sandbox.run(confidant, "null", env={
        "FAULTLINE_URL": server.url, "INVOCATION_ID": "1", "FAULTLINE_UPLOAD_WAIT_MS": wait_ms})
    assert result.stderr.count("did not finish") == messages
    has_ended.set()
    wait_until(lambda: states(sandbox) == ["sent"])


def test_elsewhere_a_process_does_not_wait(sandbox, server, confidant):
    if (os.stat("/proc/self/ns/pid").st_ino != 0xeffffffc
            or ".service\n" in Path("/proc/self/cgroup").read_text()):
        pytest.skip("the tests themselves run in a container or a service")
    server.respond = lambda request: STALL
    assert "faultline:" not in sandbox.run(confidant, "null",
                                           env={"FAULTLINE_URL": server.url}).stderr


@pytest.mark.parametrize("has_variables", [False, True])
def test_an_appimage_finds_the_reports_of_its_last_run(sandbox, server, victim, has_variables):
    def start(mount, image, scenario, url=None):
        variables = {"APPDIR": sandbox.directory / mount, "APPIMAGE": image}
        sandbox.crash(in_appimage(sandbox, victim, mount), scenario,
                      env={"FAULTLINE_URL": url, **(variables if has_variables else {})})

    start(".mount_OtherAq3k9Zb", "/opt/OtherApp.AppImage", "null")
    start(".mount_Editor8dJw2x", "/opt/Editor.AppImage", "null")
    start(".mount_EditorP0v7mC", "/opt/Editor.AppImage", "ok", server.url)
    wait_until(lambda: states(sandbox) == ["pending", "sent"])
    assert len({dump.parent for dump in sandbox.dumps()}) == 2
