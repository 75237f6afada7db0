"""Uploads that the library starts: after a crash, at the next start, and in a container."""

import signal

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


@pytest.mark.parametrize("reply, state, ending", [
    ((200, "id"), "sent", "uploaded 1 report"),
    ((503, "busy"), "pending", "HTTP 503: busy"),
    (STALL, "pending", "upload"),
], ids=str)
def test_pid_1_waits_for_the_upload_and_says_how_it_ended(sandbox, server, confidant, reply, state,
                                                          ending):
    server.script(reply)
    result = sandbox.run(*AS_PID_1, confidant, "null", env={"FAULTLINE_URL": server.url})
    assert result.returncode == 128 + signal.SIGSEGV
    assert ending in result.stderr.splitlines()[-1]
    assert states(sandbox) == [state]
