"""Messages about new and regressed groups, sent to a mock chat server on loopback."""

import http.server
import json
import threading
import time

import pytest

from harness import wait_until


@pytest.fixture
def chat():
    """Answers with each of `refusals` in turn, and then accepts messages into `texts`."""
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            assert (self.path, self.headers["Content-Type"]) == ("/hush", "application/json")
            status = server.refusals.pop(0) if server.refusals else 200
            if status == 200:
                server.texts.append(json.loads(body)["text"])
            self.send_response(status)
            self.send_header("Content-Length", "0")
            self.end_headers()

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.refusals, server.texts = [], []
        server.env = {"FAULTLINE_WEBHOOK_URL": f"http://127.0.0.1:{server.server_port}/hush"}
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_new_and_regressed_groups_are_told_once(serve, chat):
    earlier = serve()
    earlier.group_of(earlier.crash(9))
    earlier.stop()
    collector = serve("--reindex", "--public-url", "https://crashes.test/team", env=chat.env)
    product = "<!channel> @here `*"
    signature = collector.group_of(collector.crash(product=product))["signature"]
    collector.group_of(collector.crash(product=product))
    wait_until(lambda: chat.texts)
    collector.triage(signature, status="resolved")
    collector.crash(version="1.1", product=product)
    wait_until(lambda: len(chat.texts) == 2)
    line = ("{} crash in `&lt;!channel&gt; @\u200bhere '*` `{}`: `null-dereference in app+0x1000` "
            f"https://crashes.test/team/#/group/{signature}")
    assert chat.texts == [line.format("New", "1.0"), line.format("Regressed", "1.1")]


def test_a_message_is_tried_again_also_after_a_restart(serve, chat):
    chat.refusals = [500] * 99
    collector = serve(env=chat.env)
    for bug in range(13):
        collector.crash(bug)
    collector.groups()
    wait_until(lambda: "status 500" in collector.log.read_text())
    collector.stop()
    chat.refusals = [429]
    serve(env=chat.env)
    [text] = wait_until(lambda: chat.texts)
    assert text.count("New crash") == 10 and "and 3 more" in text
    assert "hush" not in collector.log.read_text()


def test_messages_are_limited_in_rate(serve, chat):
    collector = serve(env=chat.env)
    for bug in range(5):
        collector.crash(bug)
        wait_until(lambda: len(chat.texts) == bug + 1)
    collector.group_of(collector.crash(5))
    time.sleep(1.2)
    assert len(chat.texts) == 5
    collector.stop()
    serve(env=chat.env)
    wait_until(lambda: "app+0x1005" in chat.texts[-1])
