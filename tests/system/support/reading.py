"""What the tests of reading reports share."""

from harness import wait_until

CAUSES_FLAGS = ["-w", "-fstack-protector-explicit", "-lm"]


def stored_crash(sandbox, *command, **options):
    """Crashes a program, and returns its dump once the reporter has kept the frames with it."""
    before = set(sandbox.dumps())
    sandbox.crash(*command, **options)
    [dump] = set(sandbox.dumps()) - before
    wait_until(dump.with_suffix(".resolved").exists)
    return dump
