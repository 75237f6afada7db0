"""TLS, proxies, connections, large reports, and a real S3 server."""

import contextlib
import json
import os
import pty
import random
import re
import subprocess

import pytest

from harness import FAULTLINE, TOOLS, wait_until
from upload_fixtures import copy_report, crash, only_line, record, states
from upload_servers import free_port, is_listening, start_tls_server

MIB = 1 << 20


@contextlib.contextmanager
def running(*command, **options):
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def tls_server(sandbox):
    with start_tls_server(sandbox.directory) as server:
        yield server


def test_certificates_are_verified(sandbox, tls_server, dump):
    url, other_name = tls_server.url, tls_server.url.replace("127.0.0.1", "localhost")
    for arguments, cause in [([url], "self-signed"), ([url, "--ca-file", "none.pem"], "none.pem"),
                             ([other_name, "--ca-file", "ca.pem"], "localhost'")]:
        assert cause in only_line(sandbox.faultline("upload", "--url", *arguments, status=1).stderr)
    assert not tls_server.requests
    sandbox.faultline("upload", "--url", url, env={"FAULTLINE_CA_FILE": "ca.pem"})
    assert states(sandbox) == ["sent"]


def test_proxy_with_a_password(sandbox, server, tls_server, original):
    port = free_port()
    (sandbox.directory / "proxy.conf").write_text(
        f"Listen 127.0.0.1\nPort {port}\nBasicAuth me hunter2\nTimeout 60\n")
    with running("tinyproxy", "-d", "-c", "proxy.conf", cwd=sandbox.directory):
        wait_until(lambda: is_listening(port))
        for variable, target in ("http_proxy", server), ("https_proxy", tls_server):
            copy_report(original, sandbox)
            arguments = "upload", "--url", target.url, "--ca-file", "ca.pem"
            refused = sandbox.faultline(*arguments, status=1,
                                        env={variable: f"http://me:hunter3@127.0.0.1:{port}"})
            assert re.search("HTTP 40[17]", refused.stderr) and "hunter" not in refused.stderr
            assert not target.requests
            sandbox.faultline(*arguments, env={variable: f"http://me:hunter2@127.0.0.1:{port}"})
            assert len(target.requests) == 1


def test_one_connection_carries_all(sandbox, tls_server, original):
    copy_report(original, sandbox, 5)
    sandbox.faultline("upload", "--url", tls_server.url, "--ca-file", "ca.pem")
    assert len(tls_server.requests) == 5
    assert len({request.port for request in tls_server.requests}) == 1


def test_a_terminal_shows_progress(sandbox, server, dump):
    screen, terminal = pty.openpty()
    subprocess.run([FAULTLINE, "upload", "--url", server.url], env=sandbox.environment,
                   stdout=terminal, stderr=terminal, check=True)
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError), open(screen, "rb", 0) as stream:
        while True:
            shown += stream.read(4096)
    assert re.search(rb"Sending 1 of 1: \d+% of \d+ kB\r\x1b\[K\w+ sent", shown)


@pytest.mark.parametrize("protocol", ["breakpad", "zip"])
def test_memory_does_not_grow_with_the_dump(sandbox, server, original, protocol):
    arguments, peaks = server.speak(protocol), []
    server.respond = lambda request: (200, "id")
    for padding in 0, 64 * MIB:
        [dump] = copy_report(original, sandbox)
        os.truncate(dump, dump.stat().st_size + padding)
        result = sandbox.run("time", "-f", "%M", FAULTLINE, "upload", *arguments)
        peaks.append(int(result.stderr) * 1024)
    assert peaks[1] - peaks[0] < 12 * MIB
    assert len(server.requests[1].raw) > 64 * MIB / 1100


def test_a_server_that_hangs_up_on_a_large_body(sandbox, server, dump):
    with dump.open("ab") as file:
        file.write(random.Random(1).randbytes(12 * MIB))
    server.hang_up_over, server.hang_up_status = MIB, 200
    sandbox.faultline("upload", "--url", server.url, status=1)
    assert states(sandbox) == ["pending"]
    server.hang_up_status = 413
    assert "shrunk" in sandbox.faultline("upload", "--url", server.url).stdout
    assert not list(dump.parent.glob("*.part"))


@pytest.fixture
def seaweed(tmp_path):
    """Yields the URL of an S3 service on loopback."""
    identity = {"name": "test", "actions": ["Admin", "Read", "Write", "List"],
                "credentials": [{"accessKey": "access", "secretKey": "se/cr+et"}]}
    (tmp_path / "s3.json").write_text(json.dumps({"identities": [identity]}))
    ports = {f"{service}.port{kind}": free_port()
             for service in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")}
    with running(TOOLS / "conda" / "bin" / "weed", "server", "-dir=.", "-ip=127.0.0.1",
                 "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.volumeSizeLimitMB=8",
                 "-volume.minFreeSpace=0", "-s3", "-s3.config=s3.json", "-s3.port.iceberg=0",
                 *[f"-{name}={port}" for name, port in ports.items()],
                 cwd=tmp_path, env={"HOME": str(tmp_path), "TMPDIR": str(tmp_path)}):
        wait_until(lambda: is_listening(ports["s3.port"]), seconds=120)
        yield f"http://127.0.0.1:{ports['s3.port']}"


def test_s3_against_seaweedfs(sandbox, seaweed, confidant):
    def curl(*arguments):
        return sandbox.run("curl", "-sSf", "--aws-sigv4", "aws:amz:us-east-1:s3",
                           "-u", "access:se/cr+et", *arguments).returncode == 0

    wait_until(lambda: curl("-X", "PUT", f"{seaweed}/bucket"))
    dump = crash(sandbox, confidant, "null", env={"PRODUCT": "a+b: ü"})
    settings = {"AWS_ACCESS_KEY_ID": "access", "AWS_ENDPOINT_URL": seaweed,
                "FAULTLINE_URL": "s3://bucket/crashes/"}
    result = sandbox.faultline("upload", status=1, env={**settings, "AWS_SECRET_ACCESS_KEY": "no"})
    assert "SignatureDoesNotMatch" in only_line(result.stderr) and states(sandbox) == ["pending"]

    sandbox.faultline("upload", env={**settings, "AWS_SECRET_ACCESS_KEY": "se/cr+et"})
    name = record(dump, ".sent")["server_id"]
    assert name == f"a_b____/{dump.stem}.zip"
    assert curl("-o", "back.zip", f"{seaweed}/bucket/crashes/{name}")
    assert sandbox.show("back.zip")["id"] == dump.stem


def test_s3_headers_that_seaweedfs_does_not_demand(sandbox, server, dump):
    server.speak("s3")
    sandbox.faultline("upload", "--url", f"{server.origin}/bucket", "--protocol", "s3", env={
        "AWS_ACCESS_KEY_ID": "access", "AWS_SECRET_ACCESS_KEY": "secret",
        "AWS_SESSION_TOKEN": "token", "AWS_REGION": "eu-west-3"})
    [request] = server.requests
    assert (request.method, request.path) == ("PUT", f"/bucket/Confidant/{dump.stem}.zip")
    assert request.headers["x-amz-content-sha256"] == "UNSIGNED-PAYLOAD"
    assert request.headers["x-amz-security-token"] == "token"
    assert re.search("/eu-west-3/s3/.*x-amz-content-sha256;.*x-amz-security-token",
                     request.headers["Authorization"])
