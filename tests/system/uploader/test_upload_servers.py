"""The peculiarities of real servers, as their source code has them."""

import json
import os
import shutil

import pytest

from harness import BREAKPAD, crashed_thread
from upload_fixtures import copy_report, crash, only_line, states


def send_to_sentry(sandbox, server):
    """Returns the event, and the type of each attachment."""
    sandbox.faultline("upload", *server.speak("sentry"))
    _, [(_, event), *files] = server.requests[-1].envelope()
    return json.loads(event), {item["filename"]: item["attachment_type"] for item, _ in files}


def test_sentry_gets_the_user_and_the_tags_that_it_would_drop(sandbox, server, confidant):
    reserved = ["user", "release", "dist", "filename", "function"]
    crash(sandbox, confidant, *(f"key={key}" for key in reserved), "null")
    event, _ = send_to_sentry(sandbox, server)
    assert event["user"] == {"id": "ada"} and set(reserved) <= set(event["extra"])


@pytest.mark.parametrize("version, release", [
    ("1:2.3~rc1", "Confidant@1:2.3~rc1"),
    ("fix/a\\b\t\udcff", "Confidant@fix_a_b__"),
    ("\u00e9" * 120, "Confidant@" + "\u00e9" * 95),
], ids=["debian", "forbidden", "long"])
def test_sentry_s_release(sandbox, server, confidant, version, release):
    crash(sandbox, confidant, "null", env={"VERSION": version})
    assert send_to_sentry(sandbox, server)[0]["release"] == release


def test_a_requested_report_is_no_unhandled_crash(sandbox, server, confidant):
    sandbox.run(confidant, "request", check=True)
    event, files = send_to_sentry(sandbox, server)
    [exception] = event["exception"]["values"]
    assert event["level"] == "error" and exception["mechanism"]["handled"] is True
    assert exception["stacktrace"]["frames"] and event["debug_meta"]["images"]
    assert files["minidump.dmp"] == "event.attachment", "Relay would replace the exception"


@pytest.mark.parametrize("limits, sent", [
    ("60:attachment:organization", 1), ("60:attachment:key, 5:error:key", 0), ("60::key", 0)])
def test_a_429_for_attachments_alone_follows_an_accepted_event(sandbox, server, original, limits,
                                                               sent):
    copy_report(original, sandbox, 2)
    arguments = server.speak("sentry")
    server.script((429, '{"detail": "Sentry dropped data due to a quota"}',
                   {"X-Sentry-Rate-Limits": limits, "Retry-After": 60}))
    assert "pause" in sandbox.faultline("upload", *arguments, status=1).stderr
    assert states(sandbox).count("sent") == sent and len(server.requests) == 1


@pytest.mark.parametrize("detail, state", [
    ("envelope exceeded size limits for type 'attachment'", "sent"),
    ("invalid event envelope", "rejected")])
def test_an_older_relay_answers_400_for_too_large(sandbox, server, dump, detail, state):
    arguments = server.speak("sentry")
    server.script((400, json.dumps({"detail": detail})))
    sandbox.faultline("upload", *arguments, status=int(state != "sent"))
    assert states(sandbox) == [state]


def test_attachments_stay_apart_in_antenna(sandbox, server, confidant):
    names = ["a.log", "a-log", "4_alog", "alog", "worker-thread-output-1.log",
             "worker-thread-output-2.log", "\u65e5\u8a8c", "\u8a18\u9332"]
    for name in names:
        (sandbox.directory / name).write_text(name)
    crash(sandbox, confidant, *(f"file={name}" for name in names), "null")
    sandbox.faultline("upload", "--url", server.url)
    files = {part.get_filename(): part.get_payload(decode=True)
             for part in server.requests[0].parts()}
    assert all(files[name] == name.encode() for name in names)


@pytest.mark.parametrize("status, state", [(200, "pending"), (201, "sent")])
def test_a_captive_portal_does_not_take_a_zip(sandbox, server, dump, status, state):
    arguments = server.speak("zip")
    server.script((status, "<!DOCTYPE html><title>Welcome</title>"))
    sandbox.faultline("upload", *arguments, status=int(state != "sent"))
    assert states(sandbox) == [state]


@pytest.mark.parametrize("reply, advice", [
    ((301, "<Error><Code>PermanentRedirect</Code></Error>", {"x-amz-bucket-region": "eu-west-3"}),
     "set AWS_REGION=eu-west-3"),
    ((400, "<Error><Code>AuthorizationHeaderMalformed</Code><Region>eu-west-3</Region></Error>"),
     "set AWS_REGION=eu-west-3"),
    ((403, "<Error><Code>AccessDenied</Code></Error>", {"x-amz-bucket-region": "us-east-1"}),
     "HTTP 403: AccessDenied"),
], ids=["redirect", "signature", "denied"])
def test_s3_names_the_right_region(sandbox, server, dump, reply, advice):
    arguments = server.speak("s3")
    server.script(reply)
    assert only_line(sandbox.faultline("upload", *arguments, status=1).stderr).endswith(advice)
    assert states(sandbox) == ["pending"]


def test_breakpad_lists_the_modules_beside_a_name_that_is_not_utf8(sandbox, victim):
    program = shutil.copy(victim, sandbox.directory / os.fsdecode(b"caf\xe9"))
    sandbox.crash(program, "null")
    report = sandbox.only_report()
    rows = sandbox.run(BREAKPAD / "minidump_stackwalk", "-m", *sandbox.dumps()).stdout.splitlines()
    names = [row.split("|")[1] for row in rows if row.startswith("Module|")]
    assert len(names) == len(report["modules"]) and "caf\ufffd" in names
    assert crashed_thread(report)["frames"][0]["line"], "the exact path leads to the file"
    assert 'thread "caf\\xe9"' in " ".join(
        word for word in sandbox.faultline("show", "latest").stdout.split() if not word.isdigit())
