"""Serves FOLDER with debuginfod while COMMAND runs, once the server knows BUILD_ID.

Usage, in a new network namespace: with_debuginfod.py FOLDER BUILD_ID COMMAND...
"""

import os
import subprocess
import sys
import urllib.request

from harness import wait_until

URL = "http://127.0.0.1:8002"


def is_served(build_id):
    try:
        return urllib.request.urlopen(f"{URL}/buildid/{build_id}/debuginfo").read()
    except OSError:
        return False


def main(folder, build_id, *command):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with subprocess.Popen(["debuginfod", "-d", ":memory:", "-p", "8002", "-F", folder],
                          stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(lambda: is_served(build_id))
            return subprocess.run(command, env={**os.environ, "DEBUGINFOD_URLS": URL}).returncode
        finally:
            server.kill()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
