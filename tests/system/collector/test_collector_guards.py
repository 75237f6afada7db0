"""Who may use the collector, and its limits."""

import contextlib
import gzip
import http.client
import re
import select

import pytest

from collector_harness import FORM, MIB, Reply, foreign_dump, form, zipped
from harness import wait_until
from upload_servers import free_port

DUMP = foreign_dump()


def test_all_reading_needs_the_token(serve):
    collector = serve(env={"FAULTLINE_UPLOAD_KEY": "sesame"})
    report = collector.upload(DUMP, path="/?key=sesame")
    assert re.fullmatch("[0-9a-f]{32}", collector.token)
    for path in ["/", "/api/groups", "/api/reports", f"/api/reports/{report}",
                 f"/api/reports/{report}/report.dmp", f"/api/reports/{report}/report.json"]:
        for wrong in ["", "sesame", collector.token[:-1], collector.token + "0"]:
            assert collector.request("GET", f"{path}?token={wrong}").status == 401
            bearer = {"Authorization": f"Bearer {wrong}"}
            assert collector.request("GET", path, headers=bearer).status == 401
        reply = collector.request("GET", f"{path}?token={collector.token}")
        assert reply.status == 200
        assert "default-src 'none'" in reply.headers["Content-Security-Policy"]


def test_secrets_come_from_files_as_editors_save_them(sandbox, serve):
    (sandbox.directory / "key").write_bytes(b" sesame\r\n\r\n")
    (sandbox.directory / "token").write_bytes(b"reader\n")
    collector = serve("--upload-key-file", sandbox.directory / "key",
                      "--token-file", sandbox.directory / "token")
    assert collector.token == "reader"
    for path in ["/", "/?key=", "/?key=sesam", "/?key=reader", "/?token=reader"]:
        assert collector.post(DUMP, path=path).status == 401
    assert not collector.dumps()
    collector.upload(DUMP, {"Authorization": "bearer  sesame"})


def test_only_our_own_names_are_served(serve):
    collector = serve("--host", "Crashes.test", env={"FAULTLINE_UPLOAD_KEY": "k"})
    for status, hosts in {
        200: ["LOCALHOST", "localhost:1", "127.0.0.1", "[::1]", "[::1]:80", "crashes.test:443"],
        403: ["", "other.test", "localhost.other.test", "127.0.0.1.other.test", "192.0.2.1", "["],
    }.items():
        for host in hosts:
            for path in [f"/?token={collector.token}", "/main.js"]:
                assert collector.request("GET", path, headers={"Host": host}).status == status, host
            assert collector.post(DUMP, {"Host": host}, "/?key=k").status == status, host


@pytest.mark.parametrize("header", [{"Origin": "null"}, {"Sec-Fetch-Site": "cross-site"}])
def test_web_pages_cannot_upload(serve, header):
    collector = serve()
    assert collector.post(form(DUMP), {**FORM, **header}).status == 403
    assert collector.request("OPTIONS", "/", headers=header).status == 405
    assert not collector.dumps()


def test_the_address_can_name_the_port(serve):
    port = free_port()
    assert serve("--listen", f"localhost:{port}").port == port


@pytest.mark.parametrize("arguments, env, status, cause", [
    (["--host", "crashes.test"], {}, 1, "upload key"),
    (["--listen", "nowhere"], {}, 1, "not an IP address"),
    (["--symbols", "missing"], {}, 1, "missing"),
    (["--token-file", "missing"], {}, 1, "missing"),
    (["--upload-key-file", "/dev/null"], {}, 1, "one line"),
    (["--dir", "/dev/null/store"], {}, 1, "/dev/null/store"),
    ([], {"FAULTLINE_TOKEN": "same", "FAULTLINE_UPLOAD_KEY": "same"}, 1, "must differ"),
    ([], {"FAULTLINE_TOKEN": "a&b"}, 1, "token"),
    (["--port", "65536"], {}, 2, "--port"),
    (["--listen", "127.0.0.1:65536"], {}, 2, "--port"),
    (["--max-body", "0"], {}, 2, "--max-body"),
])
def test_bad_options_are_named(sandbox, arguments, env, status, cause):
    result = sandbox.faultline("serve", "--port", "0", *arguments, env=env, status=status)
    assert cause in result.stderr and result.stderr.count("\n") == 1 and not result.stdout


def test_a_port_or_a_store_has_one_collector(sandbox, serve):
    collector = serve()
    assert "in use" in sandbox.faultline("serve", "--port", collector.port, status=1).stderr
    second = sandbox.faultline("serve", "--port", "0", "--dir", collector.store, status=1)
    assert "another collector" in second.stderr


@pytest.fixture
def capped(serve):
    """With the default limits, and less memory and time than oversized inputs would take."""
    collector = serve(wrapper=["prlimit", f"--data={48 * MIB}", "--cpu=10"])
    yield collector
    wait_until(lambda: not collector.leftovers())
    assert not collector.dumps()
    collector.upload(DUMP)


def assert_too_large(reply, cause):
    assert reply.status == 413 and cause in reply.body.decode()


def test_an_announced_size_is_refused_before_the_body(capped):
    assert_too_large(capped.post(None, {"Content-Length": str(64 * MIB + 1)}), "64 MiB")


def send_until_answered(collector, headers, piece):
    """Sends a chunked body that has no end."""
    with collector.connect() as client:
        client.sendall(b"POST / HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n"
                       + headers + b"\r\n")
        while not select.select([client], [], [], 0)[0]:
            client.sendall(b"%x\r\n%s\r\n" % (len(piece), piece))
        response = http.client.HTTPResponse(client)
        response.begin()
        return Reply(response.status, response.headers, response.read())


def test_an_endless_body_is_refused(capped):
    assert_too_large(send_until_answered(capped, b"", bytes(MIB)), "64 MiB")


def test_an_endless_gzipped_body_is_refused(capped):
    member = gzip.compress(bytes(8 * MIB))
    assert_too_large(send_until_answered(capped, b"Content-Encoding: gzip\r\n", member), "256 MiB")


def test_zips_are_held_to_the_limits(capped, serve, sandbox):
    crowded = zipped({"a.dmp": DUMP, **{str(number): "" for number in range(256)}})
    assert_too_large(capped.post(crowded), "256")
    small = serve("--max-inflated", "1", store=sandbox.store)
    assert_too_large(small.post(zipped({"a.dmp": DUMP + bytes(MIB)})), "inflate")


def test_forms_are_held_to_the_limits(capped):
    assert_too_large(capped.post(form(DUMP, {str(n): "" for n in range(1024)}), FORM), "1024 parts")
    assert_too_large(capped.post(form(DUMP, {"comment": "x" * MIB}), FORM), "1 MiB")


def test_oversized_headers_are_refused(capped):
    with capped.connect() as client:
        client.sendall(b"POST / HTTP/1.1\r\nHost: localhost\r\nPadding: " + b"x" * 70000)
        assert client.recv(12) == b"HTTP/1.1 431"


def test_a_body_at_the_limit_is_accepted(serve):
    collector = serve("--max-body", "1", "--max-inflated", "1")
    fitting = foreign_dump(padding=bytes(MIB - len(DUMP)))
    collector.upload(fitting)
    collector.upload(gzip.compress(fitting), {"Content-Encoding": "gzip"})
    assert_too_large(collector.post(fitting + b"x"), "1 MiB")


def test_a_full_store_asks_clients_to_wait_until_reports_are_removed(sandbox, serve):
    collector = serve("--max-disk", "1", store=sandbox.store)
    first, second = (foreign_dump(serial, padding=bytes(600000)) for serial in (1, 2))
    report = collector.upload(first)
    reply = collector.post(second)
    assert reply.status == 507 and int(reply.headers["Retry-After"]) > 0
    collector.stop()
    collector = serve("--max-disk", "1", store=sandbox.store)
    assert collector.post(second).status == 507
    sandbox.faultline("rm", report)
    wait_until(lambda: collector.post(second).status == 200)


def test_surplus_connections_are_told_to_come_back(serve):
    collector = serve("--max-connections", "3")
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(collector.connect()) for _ in range(3)]
        reply = collector.post(DUMP)
        assert reply.status == 503 and int(reply.headers["Retry-After"]) > 0
        held[0].sendall(b"GET /style.css HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert held[0].recv(12) == b"HTTP/1.1 200"
    wait_until(lambda: collector.post(DUMP).status == 200)


def test_slow_uploads_do_not_lock_out_readers(serve):
    collector = serve()
    signature = collector.group_of(collector.crash())["signature"]
    with contextlib.ExitStack() as stack:
        for _ in range(128):
            stack.enter_context(collector.connect()).sendall(
                b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999\r\n\r\nMDMP")
        wait_until(lambda: collector.post(DUMP).status == 503)
        assert collector.get("/").status == collector.get("/main.js").status == 200
        assert collector.triage(signature, note="busy")["note"] == "busy"
