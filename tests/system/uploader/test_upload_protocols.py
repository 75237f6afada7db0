"""What each protocol sends, and what it makes of each reply."""

import json
import subprocess
import time
from email.utils import formatdate
from pathlib import Path
from urllib.parse import quote, unquote

import pytest

from harness import BUILD, FAULTLINE, crashed_thread, functions
from upload_fixtures import copy_report, only_line, record, states
from upload_servers import RESET, RULES, SENTRY_KEY, STALL, free_port


def test_breakpad_form(sandbox, server, dump):
    result = sandbox.faultline("upload", "--url", f" {server.url}?a=b\r\n")
    [request] = server.requests
    assert request.path == "/submit?a=b" and request.headers["Content-Encoding"] == "gzip"
    assert "Expect" not in request.headers
    form = request.form()
    assert form["upload_file_minidump"] == dump.read_bytes()
    assert (form["prod"], form["ver"]) == (b"Confidant", b"1.2")
    assert form["colour"] == b"SECRET-annotation"
    assert form["annotation_uuid"] == b"taken"
    assert form["odd___key"].decode() == "line\r\n--line\ufffd"
    assert form["attachment_notes.json"] == b"SECRET-attachment"
    assert result.stdout == f"{dump.stem} sent as bp-{dump.stem}\n"
    assert record(dump, ".sent")["server_id"] == f"bp-{dump.stem}"
    assert states(sandbox) == ["sent"]

    assert sandbox.faultline("upload", "--url", server.url).stdout == "Nothing to send.\n"
    assert len(server.requests) == 1


def test_sentry_envelope_from_a_dsn_alone(sandbox, server, dump):
    server.respond = RULES["sentry"]
    sandbox.faultline("upload", env={"FAULTLINE_URL": server.dsn.replace("/42", "/relay/42")})
    [request] = server.requests
    assert request.path == "/relay/api/42/envelope/"
    _, [(_, payload), *files] = request.envelope()
    event = json.loads(payload)
    assert event["release"] == "Confidant@1.2" and event["tags"]["colour"] == "SECRET-annotation"
    assert event["extra"] == {'odd"\r\nkey': "line\r\n--line\ufffd"}
    assert event["breadcrumbs"]["values"][-1]["message"] == "SECRET-breadcrumb"
    files = {item["filename"]: (item["attachment_type"], content) for item, content in files}
    assert files["minidump.dmp"] == ("event.minidump", dump.read_bytes())
    assert files["notes.json"] == ("event.attachment", b"SECRET-attachment")
    assert record(dump, ".sent")["server_id"] == dump.stem


def test_zip_with_a_key(sandbox, server, dump):
    sandbox.faultline("upload", *server.speak("zip"), env={"FAULTLINE_UPLOAD_KEY": "sesame\n"})
    [request] = server.requests
    assert request.headers["Authorization"] == "Bearer sesame"
    assert request.zip()["report.dmp"] == dump.read_bytes()
    assert "main" in functions(crashed_thread(json.loads(request.zip()["report.json"])))


@pytest.mark.parametrize("body, server_id", [
    ("1234abcd\r\n", "1234abcd"),
    ('{"status": "success", "crash_id": 77}', "77"),
    ('{"response": "ok", "_rxid": "04-aa"}', "04-aa"),
    ('{"success": true, "errors": [], "error": null, "id": "7"}', "7"),
    ("", ""),
    ("\x1b[2J\udcff" + "x" * 100_000, "\\x1b[2J\\xff" + "x" * 244),
], ids=["bare", "bugsplat", "backtrace", "no-errors", "empty", "hostile"])
def test_receipts(sandbox, server, dump, body, server_id):
    server.script((200, body))
    sandbox.faultline("upload", "--url", server.url)
    assert record(dump, ".sent")["server_id"] == server_id


@pytest.mark.parametrize("reply, state, cause", [
    ((200, "Discarded=rule_throttled\n"), "rejected", "Discarded=rule_throttled"),
    ((200, '{"error": {"message": "full"}}'), "rejected", "full"),
    ((200, '{"success": false, "message": "full"}'), "rejected", "full"),
    ((200, '{"errors": ["full"]}'), "rejected", "full"),
    ((200, '{"error": "full", "trace": "%s"}' % ("x" * 5000)), "rejected", "full"),
    ((400, "Discarded=malformed_x"), "rejected", "HTTP 400: Discarded=malformed_x"),
    ((200, "<!DOCTYPE html>Log in to the Wi-Fi"), "pending", "web page"),
    ((302, "", {"Location": "/elsewhere"}), "pending", "redirect"),
    ((307, "", {"Location": "/elsewhere"}), "pending", "redirect"),
    ((200, "CrashID=cut", {"Content-Length": 99, "Connection": "close"}), "pending", "partial"),
    ((401, "who?"), "pending", "HTTP 401"),
    ((500, "two\nlines"), "pending", "HTTP 500: two lines"),
    (RESET, "pending", "receiving"),
    (STALL, "pending", "timed out"),
], ids=lambda value: str(value)[:60])
def test_what_is_no_delivery(sandbox, server, dump, reply, state, cause):
    server.script(reply)
    timeout = 1 if reply == STALL else 30
    result = sandbox.faultline("upload", "--url", server.url, "--timeout", timeout, status=1)
    assert cause in only_line(result.stderr)
    assert states(sandbox) == [state]
    assert cause in record(dump, ".rejected" if state == "rejected" else ".retry")["reason"]

    sandbox.faultline("upload", "--url", server.url)
    assert states(sandbox) == ["rejected" if state == "rejected" else "sent"]
    sandbox.faultline("upload", "--url", server.url, "--retry")
    assert [request.path for request in server.requests] == ["/submit"] * 2
    assert {path.suffix for path in dump.parent.glob(f"{dump.stem}.*")} == {
        ".dmp", ".resolved", ".sent"}


@pytest.mark.parametrize("protocol, status, headers, seconds", [
    ("breakpad", 429, {"Retry-After": "120"}, 120),
    ("breakpad", 429, {}, 60),
    ("zip", 503, {"retry-after": "date"}, 300),
    ("breakpad", 503, {"Retry-After": "999999999"}, 6 * 3600),
    ("sentry", 429, {"X-Sentry-Rate-Limits": "900:session:key, 200:error;default:org"}, 200),
    ("sentry", 200, {"X-Sentry-Rate-Limits": "99.5::organization"}, 100),
    ("sentry", 200, {"X-Sentry-Rate-Limits": "70:attachment:project"}, 70),
])
def test_a_pause_binds_later_runs(sandbox, server, original, protocol, status, headers, seconds):
    copy_report(original, sandbox, 3)
    arguments, start = server.speak(protocol), int(time.time())
    date = formatdate(start + seconds, usegmt=True)
    server.script((status, "", {key: text.replace("date", date) for key, text in headers.items()}))
    for _ in range(2):
        assert "pause" in only_line(sandbox.faultline("upload", *arguments, status=1).stderr)
    assert len(server.requests) == 1
    assert states(sandbox).count("sent") == (status == 200)

    [delay] = sandbox.store.glob("*.delay")
    pause = record(delay, ".delay")
    assert start - 1 <= pause["not_before_ms"] / 1000 - seconds <= time.time() + 1
    delay.write_text(json.dumps({**pause, "not_before_ms": start * 1000}))
    sandbox.faultline("upload", *arguments)
    assert states(sandbox) == ["sent"] * 3 and not delay.exists()


def test_sentry_limits_on_other_data_are_ignored(sandbox, server, original):
    copy_report(original, sandbox, 2)
    arguments = server.speak("sentry")
    server.script((200, "{}", {"X-Sentry-Rate-Limits": "60:transaction;session:key"}))
    sandbox.faultline("upload", *arguments)


@pytest.mark.parametrize("protocol", RULES)
def test_each_413_brings_a_smaller_report(sandbox, server, dump, protocol):
    stored, arguments = dump.read_bytes(), server.speak(protocol)
    server.respond = lambda request: (413,)
    assert "HTTP 413" in sandbox.faultline("upload", *arguments, status=1).stderr
    sizes = [len(request.raw) for request in server.requests]
    assert len(sizes) >= 3 and sizes == sorted(set(sizes), reverse=True)
    assert all(RULES[protocol](request) for request in server.requests)
    assert states(sandbox) == ["rejected"] and dump.read_bytes() == stored

    server.speak(protocol)
    server.script((413,))
    assert "shrunk" in sandbox.faultline("upload", *arguments, dump.stem[:6]).stdout


def test_shrunk_reports_keep_the_stack_and_the_signature(sandbox, server, dump):
    arguments, whole = server.speak("zip"), sandbox.show()
    server.script(*[(413,)] * 3)
    sandbox.faultline("upload", *arguments)
    for request in server.requests:
        (sandbox.directory / "sent.zip").write_bytes(request.raw)
        sent = sandbox.show("sent.zip")
        assert functions(crashed_thread(sent)) == functions(crashed_thread(whole))
        assert json.loads(request.zip()["report.json"])["signature"] == whole["signature"]


@pytest.mark.parametrize("url, protocol, cause", [
    (None, None, "no URL"),
    ("127.0.0.1/hunter2", None, "must start with"),
    ("file:///hunter2", None, "must start with"),
    ("http://me:hunter2@127.0.0.1:99999/", None, "not valid"),
    ("http://me:hunter2/x@127.0.0.1:PORT/", None, "%2F"),
    ("http://127.0.0.1:PORT/" + "hunter2" * 2000, None, "longer than"),
    ("http://127.0.0.1:PORT/hunter2", "pigeon", "unknown protocol"),
    ("http://127.0.0.1:PORT/hunter2", "Sentry", "needs a DSN"),
    ("http://127.0.0.1:PORT/hunter2", "s3", "AWS_ACCESS_KEY_ID"),
    ("http://a:b@127.0.0.1:PORT/bucket/hunter2+", "s3", "only letters"),
], ids=lambda value: str(value)[:30])
def test_bad_settings(sandbox, server, dump, url, protocol, cause):
    url = url and url.replace("PORT", str(server.server_port))
    result = sandbox.faultline("upload", status=2,
                               env={"FAULTLINE_URL": url, "FAULTLINE_PROTOCOL": protocol})
    assert cause in only_line(result.stderr) and "hunter2" not in result.stderr
    assert states(sandbox) == ["pending"] and not server.requests


def test_an_s3_endpoint_needs_its_scheme(sandbox, server, dump):
    result = sandbox.faultline("upload", "--url", "s3://a:b@bucket", status=2,
                               env={"AWS_ENDPOINT_URL": f"127.0.0.1:{server.server_port}"})
    assert "AWS_ENDPOINT_URL" in only_line(result.stderr) and not server.requests


@pytest.mark.parametrize("password", ["hunter2", "hunter2-", "hunter2-\u00e9"])
def test_a_repeated_login_is_hidden(sandbox, server, dump, password):
    server.respond = lambda request: (400, request.headers["Authorization"])
    url = server.url.replace("://", f"://me:{quote(password)}@")
    result = sandbox.faultline("upload", "--url", url, status=1)
    assert only_line(result.stderr).rstrip("=").endswith("HTTP 400: Basic ***")


def test_a_key_cannot_add_a_header(sandbox, server, dump):
    result = sandbox.faultline("upload", "--url", server.url, status=2,
                               env={"FAULTLINE_UPLOAD_KEY": "a\r\nX-More: b"})
    assert "control character" in result.stderr and not server.requests


def test_a_report_named_twice_is_tried_once(sandbox, server, dump):
    server.respond = lambda request: (400, "no")
    result = sandbox.faultline("upload", "--url", server.url, "latest", dump.stem, status=1)
    assert "rejected" in only_line(result.stdout) and len(server.requests) == 1


def test_a_dead_proxy_is_suspected(sandbox, server, dump):
    proxy = {"http_proxy": f"http://me:hunter2@127.0.0.1:{free_port()}", "no_proxy": ""}
    result = sandbox.faultline("upload", "--url", server.url, env=proxy, status=1)
    assert "a proxy is set" in result.stderr and "hunter2" not in result.stderr


def test_dead_server_is_named_once(sandbox, original):
    copy_report(original, sandbox, 3)
    origin = f"http://127.0.0.1:{free_port()}"
    result = sandbox.faultline("upload", "--url", f"{origin}/?key=hunter2", status=1)
    assert only_line(result.stderr).endswith(
        f"3 of 3 reports not delivered: {origin}: cannot connect: Connection refused")
    assert states(sandbox) == ["pending"] * 3


@pytest.mark.parametrize("option", ["--url {}", "--ur={}", "--ur {}", "--u={}", "--u {}"])
def test_no_spelling_of_url_stays_in_the_arguments(sandbox, server, dump, option):
    arguments = []

    def note_arguments(request):
        arguments.append(Path(f"/proc/{uploader.pid}/cmdline").read_text())
        return 200, "id"

    server.respond = note_arguments
    words = option.format(f"{server.origin}/?key=hunter2").split()
    uploader = subprocess.Popen([FAULTLINE, "upload", *words], env=sandbox.environment_with({}))
    assert uploader.wait() == 0
    assert "upload" in arguments[0] and "hunter2" not in arguments[0]


@pytest.mark.parametrize("protocol", ["breakpad", "sentry"])
def test_keys_appear_nowhere(sandbox, server, dump, protocol):
    url = server.dsn if protocol == "sentry" else f"{server.origin}/hunter2-path?t=hunter2%2Bquery"
    arguments = []

    def repeat_everything(request):
        arguments.append(Path(f"/proc/{uploader.pid}/cmdline").read_text())
        return 400, " ".join([request.path, unquote(request.path), *request.headers.values()])

    server.respond = repeat_everything
    settings = {"FAULTLINE_UPLOAD_KEY": "hunter2-bearer"}
    preview = sandbox.faultline("upload", "--url", url, "--dry-run", env=settings).stdout
    uploader = subprocess.Popen([FAULTLINE, "upload", f"--url={url}"], text=True,
                                env=sandbox.environment_with(settings),
                                stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    output, _ = uploader.communicate()
    assert "***" in output and "upload" in arguments[0]
    stored = [path.read_text("latin-1") for path in sandbox.store.rglob("*") if path.is_file()]
    for text in preview, output, *arguments, *stored:
        assert "hunter2" not in text and SENTRY_KEY[:8] not in text


def test_example_of_the_library(sandbox, server, dump):
    example = BUILD / "examples" / "upload_reports"
    assert "no URL" in sandbox.run(example).stderr
    result = sandbox.run(example, server.url)
    assert (result.returncode, result.stdout) == (0, f"{dump.stem} sent: bp-{dump.stem}\n")
