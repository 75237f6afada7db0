"""What /proc says of a process."""

import ctypes
import re
from pathlib import Path

from harness import wait_until

AS_PID_1 = ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--kill-child"]


def status_field(pid, name):
    return re.search(rf"^{name}:\s+(\S+)", Path(f"/proc/{pid}/status").read_text(), re.M)[1]


def wait_until_blocked(pid):
    """Until no thread runs."""
    wait_until(lambda: all(status_field(task.name, "State") in "SDZ"
                           for task in Path(f"/proc/{pid}/task").iterdir()))


def only_child(pid):
    [child] = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return int(child)


def allow_tracing():
    pr_set_ptracer, anyone = 0x59616d61, ctypes.c_ulong(-1)
    ctypes.CDLL(None).prctl(pr_set_ptracer, anyone, 0, 0, 0)
