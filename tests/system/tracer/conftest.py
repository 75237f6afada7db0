import contextlib
import subprocess

import pytest

from harness import LINK_FAULTLINE, build_program

FLAGS = ["watched.c", "-fno-optimize-sibling-calls", "-fno-stack-protector"]


@pytest.fixture(scope="session")
def watched(tmp_path_factory):
    return build_program(tmp_path_factory.mktemp("watched") / "watched", *FLAGS)


@pytest.fixture(scope="session")
def linked(tmp_path_factory):
    return build_program(tmp_path_factory.mktemp("linked") / "linked", *FLAGS, "-DLINKED",
                         *LINK_FAULTLINE)


@pytest.fixture
def start(sandbox):
    """Starts a program, and waits until it says that it is ready. It is killed after the test."""
    with contextlib.ExitStack() as stack:
        def start_program(*command, env=None, **options):
            process = stack.enter_context(subprocess.Popen(
                [str(word) for word in command], env=sandbox.environment_with(env), text=True,
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=sandbox.directory, **options))
            stack.callback(process.kill)
            assert process.stdout.readline() == "ready\n"
            return process
        yield start_program
