import contextlib

import pytest

from collector_harness import Collector
from upload_fixtures import confidant, dump, original, server  # noqa: F401
from harness import LINK_FAULTLINE, Sandbox, build_program
from reading import CAUSES_FLAGS


@pytest.fixture
def sandbox(tmp_path):
    return Sandbox(tmp_path)


@pytest.fixture(scope="session")
def victim(tmp_path_factory):
    return build_program(tmp_path_factory.mktemp("victim") / "victim", "victim.c")


@pytest.fixture(scope="session")
def causes(tmp_path_factory):
    return build_program(tmp_path_factory.mktemp("causes") / "causes", "causes.c", *CAUSES_FLAGS)


@pytest.fixture
def serve(sandbox):
    """Starts a collector. All are stopped after the test, and must exit cleanly."""
    with contextlib.ExitStack() as stack:
        def start(*arguments, **options):
            collector = Collector(sandbox, *arguments, **options)
            stack.callback(collector.stop)
            return collector
        yield start


@pytest.fixture(scope="session")
def hazards(tmp_path_factory):
    return build_program(tmp_path_factory.mktemp("hazards") / "hazards", "hazards.c",
                         "-fno-optimize-sibling-calls")


@pytest.fixture(scope="session")
def plugin(tmp_path_factory):
    path = tmp_path_factory.mktemp("plugin") / "plugin.so"
    return build_program(path, "plugin.cc", "-shared", "-fPIC", compiler="g++")


@pytest.fixture(scope="session")
def context(tmp_path_factory):
    path = tmp_path_factory.mktemp("context") / "context"
    return build_program(path, "context.c", "-fno-optimize-sibling-calls", *LINK_FAULTLINE)


@pytest.fixture(scope="session")
def shim(tmp_path_factory):
    return build_program(tmp_path_factory.mktemp("shim") / "shim.so", "fail_allocation.c",
                         "-shared", "-fPIC")
