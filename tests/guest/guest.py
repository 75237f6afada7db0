"""An emulated arm64 machine with a real kernel. It sees some of our folders, at their paths."""

import os
import re
import select
import shlex
import subprocess
from pathlib import Path

from harness import FAULTLINE, Sandbox

GUEST_BUILD, DEBIAN_12, DEBIAN_13 = (Path(os.environ[name])
                                     for name in ["GUEST_BUILD", "DEBIAN_12", "DEBIAN_13"])


class Guest:
    def __init__(self, kernel, writable, constant):
        """The files in a constant folder must not change once the guest has looked at them."""
        folders = [(writable, "", "")]
        folders += [(path, ",readonly=on", ",ro,cache=loose") for path in constant]
        shares = [word for i, (path, option, _) in enumerate(folders) for word in (
            "-virtfs", f"local,path={path},mount_tag=t{i},security_model=none{option}")]
        # The standard algorithm for signing pointers is slow to emulate. `max` has SVE. The clock
        # counts instructions, so that the handler's deadlines do not depend on this machine's load.
        self.process = subprocess.Popen(
            ["qemu-system-aarch64", "-M", "virt,mte=on", "-cpu", "max,pauth-impdef=on",
             "-m", "2048", "-icount", "shift=1", "-nic", "none", "-display", "none",
             "-serial", "stdio", "-no-reboot", "-kernel", kernel, *shares,
             "-initrd", GUEST_BUILD / "guest.cpio",
             "-append", "console=ttyAMA0 panic=-1 quiet cryptomgr.notests"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.read_status()
        for i, (path, _, option) in enumerate(folders):
            path = shlex.quote(str(path))
            mount = f"mount -t 9p -o msize=512000{option} t{i} {path}"
            assert self.run(f"mkdir -p {path} && {mount}") == 0

    def read_status(self):
        output = b""
        while not (match := re.search(rb"status (\d+)\r?\n", output)):
            assert select.select([self.process.stdout], [], [], 120)[0], f"it hangs: {output}"
            more = self.process.stdout.read(4096)
            assert more, f"it has ended: {output}"
            output += more
        print(output[:match.start()].decode(errors="replace"), end="")
        return int(match[1])

    def run(self, line):
        self.process.stdin.write(line.encode() + b"\n")
        return self.read_status()

    def stop(self):
        self.process.kill()
        self.process.wait()


class GuestSandbox(Sandbox):
    """Runs programs in the guest, and reads their reports here."""

    def __init__(self, directory, guest, preload):
        super().__init__(directory)
        self.guest, self.preload = guest, preload

    def run(self, *command, env=None):
        if command[0] == FAULTLINE:
            return super().run(*command, env=env)
        # The program writes to the guest's own memory, because a shared folder can be slow.
        variables = self.environment_with(
            {"PATH": "/bin", "HOME": "/tmp", "FAULTLINE_DIR": "/work/store", **(env or {})})
        words = ["env", "-i", *map("=".join, variables.items()), *map(str, command)]
        status = self.guest.run(shlex.join(["run_for", str(self.directory), *words]))
        stdout, stderr = [(self.directory / name).read_text() for name in ["stdout", "stderr"]]
        return subprocess.CompletedProcess(command, status if status <= 128 else 128 - status,
                                           stdout, stderr)

    def crash(self, *command, env=None):
        return self.run(*command, env={"LD_PRELOAD": self.preload, **(env or {})})
