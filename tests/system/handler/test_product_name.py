"""Naming a program that is not linked with Faultline."""

from pathlib import Path

import pytest

from harness import FAULTLINE

SCRIPT = ["/usr/bin/python3", "-c", "import os; os.abort()"]


@pytest.mark.parametrize("options, variables, product, version", [
    (["--product", "billing", "--release", "2.1"], {"FAULTLINE_PRODUCT": "x"}, "billing", "2.1"),
    ([], {"FAULTLINE_PRODUCT": " Café ../1\r", "FAULTLINE_VERSION": "9" * 300}, "Café ../1",
     "9" * 255),
    ([], {"FAULTLINE_PRODUCT": "", "FAULTLINE_VERSION": "3"}, Path(SCRIPT[0]).resolve().name, "3"),
])
def test_a_script_is_named(sandbox, options, variables, product, version):
    sandbox.run(FAULTLINE, "run", *options, "--", *SCRIPT, env=variables)
    report = sandbox.only_report()
    assert (report["product"], report["version"]) == (product, version)
    assert sandbox.dumps()[0].parent.parent == sandbox.store


def test_a_programs_own_options_win(sandbox, context):
    sandbox.run(context, "with_quota", 5, 1 << 20, env={"FAULTLINE_PRODUCT": "other"})
    assert sandbox.only_report()["product"] == "bounded"
