"""Real reports for the upload tests, made once and copied into each test's store."""

import json
import shutil
import uuid

import pytest

from harness import LINK_FAULTLINE, Sandbox, build_program, wait_until
from upload_servers import Server


@pytest.fixture
def server():
    with Server() as running:
        yield running


@pytest.fixture(scope="session")
def confidant(tmp_path_factory):
    return build_program(tmp_path_factory.mktemp("confidant") / "confidant", "confidant.c",
                         *LINK_FAULTLINE)


def crash(sandbox, *command, **options):
    """Returns the new dump, once its frames have been resolved."""
    before = set(sandbox.dumps())
    assert sandbox.run(*command, **options).returncode < 0
    [dump] = set(sandbox.dumps()) - before
    wait_until(dump.with_suffix(".resolved").exists)
    return dump


@pytest.fixture(scope="session")
def original(tmp_path_factory, confidant):
    return crash(Sandbox(tmp_path_factory.mktemp("original")), confidant, "null")


def copy_report(dump, sandbox, count=1):
    """Gives each copy an id of its own, which a minidump holds as text and as a GUID."""
    folder = sandbox.store / dump.parent.name
    folder.mkdir(parents=True, exist_ok=True)
    content, old = dump.read_bytes(), uuid.UUID(dump.stem)
    copies = []
    for new in (uuid.uuid4() for _ in range(count)):
        copy = folder / f"{new.hex}.dmp"
        copy.write_bytes(content.replace(old.hex.encode(), new.hex.encode())
                         .replace(old.bytes, new.bytes).replace(old.bytes_le, new.bytes_le))
        shutil.copy(dump.with_suffix(".resolved"), copy.with_suffix(".resolved"))
        copies.append(copy)
    return copies


@pytest.fixture
def dump(original, sandbox):
    return copy_report(original, sandbox)[0]


def record(dump, suffix):
    return json.loads(dump.with_suffix(suffix).read_text())


def states(sandbox):
    return sorted(report["state"] for report in sandbox.list())


def only_line(text):
    [line] = text.splitlines()
    return line
