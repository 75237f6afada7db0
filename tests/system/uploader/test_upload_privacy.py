"""Frames only, consent and dry runs."""

import gzip
import json
import re

import pytest

from harness import BREAKPAD, crashed_thread, functions, llvm_tool, wait_until
from upload_fixtures import crash, only_line, states
from upload_servers import RULES

# As text, as UTF-16, and as a number in hex or in decimal.
SECRET = re.compile(rb"SECRET|S\0E\0C\0R\0E\0T|54455243455|%d" % 0x544552434553)


def everything_in(request):
    zipped = request.zip().values() if request.body.startswith(b"PK") else []
    return b"\n".join([request.path.encode(), bytes(request.headers), request.body, *zipped])


def send(sandbox, server, dump, protocol, *options):
    dump.with_suffix(".sent").unlink(missing_ok=True)
    sandbox.faultline("upload", *server.speak(protocol), *options)
    return server.requests[-1]


@pytest.mark.parametrize("fault", ["null", "pointer", "jump", "smash", "assert", "request"])
def test_frames_only_sends_no_planted_secret(sandbox, server, confidant, fault):
    sandbox.run(confidant, fault, "SECRET-argument", env={"PASSWORD": "SECRET-variable"})
    [dump] = sandbox.dumps()
    whole = sandbox.show()
    everything = everything_in(send(sandbox, server, dump, "zip"))
    for place in "stack thread attachment annotation breadcrumb mapping argument variable".split():
        assert f"SECRET-{place}".encode() in everything
    assert {"assert": b"SECRET-message", "request": b"SECRET-reason"}.get(
        fault, b"SECRET\0\0") in everything

    for protocol in "breakpad", "sentry", "zip":
        request = send(sandbox, server, dump, protocol, "--frames-only")
        assert not SECRET.search(everything_in(request)), protocol
    (sandbox.directory / "sent.zip").write_bytes(request.raw)
    sent = sandbox.show("sent.zip")
    assert sent["signature"] == whole["signature"]
    assert sent["diagnosis"]["kind"] == whole["diagnosis"]["kind"]
    assert list(map(functions, sent["threads"])) == list(map(functions, whole["threads"]))


def test_other_tools_read_a_frames_only_dump(sandbox, server, dump, confidant):
    request = send(sandbox, server, dump, "breakpad", "--frames-only")
    (sandbox.directory / "sent.dmp").write_bytes(request.form()["upload_file_minidump"])
    assert functions(crashed_thread(sandbox.show("sent.dmp"))) == functions(
        crashed_thread(sandbox.show()))
    walked = sandbox.run(BREAKPAD / "minidump_stackwalk", "-m", "sent.dmp").stdout
    assert "Crash|SIGSEGV" in walked and re.search(r"^\d\|0\|confidant\|", walked, re.MULTILINE)
    fields = sandbox.run(BREAKPAD / "minidump_dump", "sent.dmp").stdout
    registers = re.findall(r"^  (r\w\w?|eflags) += (\w+)", fields, re.MULTILINE)
    assert {name for name, value in registers if int(value, 16)} == {"rip"}
    debugged = sandbox.run(llvm_tool("lldb"), "-x", "-b", confidant, "-c", "sent.dmp",
                           "-o", "bt").stdout
    assert "SIGSEGV" in debugged and "confidant.c" in debugged


def test_sentry_gets_the_frames_that_it_cannot_walk(sandbox, server, dump):
    _, [(_, payload), (item, minidump)] = send(sandbox, server, dump, "sentry",
                                               "--frames-only").envelope()
    event = json.loads(payload)
    [exception] = event["exception"]["values"]
    frames = crashed_thread(sandbox.show())["frames"]
    assert [frame["instruction_addr"] for frame in exception["stacktrace"]["frames"]] == [
        frame["pc"] for frame in reversed(frames) if not frame["inlined"]]
    assert exception["type"] == "SIGSEGV" and item["attachment_type"] == "event.attachment"
    walked = sandbox.run(BREAKPAD / "minidump_stackwalk", "-m", dump).stdout
    for image in event["debug_meta"]["images"]:
        assert f"|{image['debug_id'].replace('-', '').upper()}0|{image['image_addr']}|" in walked


def test_the_application_s_level_binds_uploads_and_bundles(sandbox, server, confidant):
    dump = crash(sandbox, confidant, "null", env={"FRAMES_ONLY": 1})
    assert SECRET.search(dump.read_bytes())
    request = send(sandbox, server, dump, "zip")
    assert not SECRET.search(everything_in(request))
    assert sandbox.faultline("pack", "latest", "-o", "-", text=False,
                             errors=None).stdout == request.raw


def test_consent(sandbox, server, confidant):
    automatic = {"REQUIRE_CONSENT": 1, "FAULTLINE_URL": server.url}
    first = crash(sandbox, confidant, "null", env=automatic)
    assert "consent" in only_line(sandbox.faultline("upload", "--url", server.url, status=1).stderr)
    assert not server.requests

    sandbox.run(confidant, "give", env=automatic)
    wait_until(first.with_suffix(".sent").exists)

    another = {"REQUIRE_CONSENT": 1, "PRODUCT": "Another"}
    crash(sandbox, confidant, "give", "null", env=another)
    sandbox.run(confidant, "withdraw", env=another)
    sandbox.faultline("upload", "--url", server.url, status=1)
    assert len(server.requests) == 1
    sandbox.faultline("upload", "--url", server.url, "--ignore-consent")

    # What arrived can be passed on from a store that has no record of the consent.
    (sandbox.directory / "received").mkdir()
    (sandbox.directory / "received" / first.name).write_bytes(
        server.requests[0].form()["upload_file_minidump"])
    sandbox.faultline("upload", "--url", server.url, "--dir", "received")


@pytest.mark.parametrize("answer, status", [("Given\r\n", 0), ("", 1), ("given?", 1)])
def test_only_a_clear_answer_is_consent(sandbox, server, dump, answer, status):
    dump.with_name("consent").write_text(answer)
    sandbox.faultline("upload", "--url", server.url, status=status)
    assert len(server.requests) == 1 - status


@pytest.mark.parametrize("protocol", RULES)
def test_a_dry_run_shows_what_an_upload_sends(sandbox, server, dump, protocol):
    before = sorted(sandbox.store.rglob("*"))
    shown = sandbox.faultline("upload", *server.speak(protocol), "--dry-run", "--save", "b").stdout
    assert not server.requests and sorted(sandbox.store.rglob("*")) == before
    assert states(sandbox) == ["pending"]
    [saved] = (sandbox.directory / "b").iterdir()
    for text in [f"{saved.stat().st_size} bytes", "colour = SECRET-annotation", "bytes of stack",
                 "SECRET-breadcrumb", "SECRET-mapping", "notes.json", "libc.so", "\\x0d"]:
        assert text in shown

    def without_what_varies(body):
        return re.sub(rb'faultline[0-9a-f]{32}|"sent_at":"[^"]*"', b"", body)

    body = gzip.decompress(saved.read_bytes()) if saved.suffix == ".gz" else saved.read_bytes()
    sent = send(sandbox, server, dump, protocol).body
    assert without_what_varies(body) == without_what_varies(sent)
