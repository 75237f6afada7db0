"""Each allocation and each write fails in turn, on the way out of the store."""

import json
import zipfile

import pytest

from faults import THOROUGH, both_kinds, check_ending
from harness import BUILD

HELPERS = BUILD / "libexec" / "faultline"


@both_kinds
@pytest.mark.parametrize("protocol, options", [
    ("breakpad", []), ("sentry", ["--frames-only"]), ("s3", [])], ids=str)
def test_upload(sandbox, server, shim, dump, failing, protocol, options):
    stored, arguments = dump.read_bytes(), server.speak(protocol)
    rules, accepted = server.respond, []
    server.respond = lambda request: accepted.append(rules(request)) or accepted[-1]
    for result in failing(sandbox, shim, [HELPERS / "faultline-upload", *arguments, *options]):
        check_ending(result)
        assert len(accepted) == sum(bool(request.raw) for request in server.requests), "damaged"
        # Only libcurl can fail between the server's acceptance and our record of it.
        recorded = dump.with_suffix(".sent").exists()
        assert recorded == bool(accepted) or (THOROUGH and accepted), result
        assert recorded or result.returncode != 0
        assert not options or not any(b"SECRET" in request.body for request in server.requests)
        for suffix in ".sent", ".retry":
            dump.with_suffix(suffix).unlink(missing_ok=True)
        assert {path.suffix for path in dump.parent.iterdir()} == {".dmp", ".resolved"}, result
        accepted.clear()
        server.requests.clear()
    assert dump.read_bytes() == stored


@both_kinds
def test_pack(sandbox, shim, dump, failing):
    output = sandbox.directory / "out.zip"
    for result in failing(sandbox, shim, [HELPERS / "faultline-pack", dump, "-o", output]):
        check_ending(result)
        assert output.exists() == (result.returncode == 0)
        assert not list(sandbox.directory.glob("*.part"))
        if output.exists():
            with zipfile.ZipFile(output) as bundle:
                assert bundle.testzip() is None and bundle.read("report.dmp") == dump.read_bytes()
                assert json.loads(bundle.read("report.json"))["id"] == dump.stem
            output.unlink()
