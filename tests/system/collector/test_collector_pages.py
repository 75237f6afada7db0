"""The collector's pages, in headless Chromium."""

import os
import shutil
import socket
import subprocess

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

from collector_harness import DAY, FORM, HOUR, MIB, foreign_dump, form
from harness import FAULTLINE, LINK_FAULTLINE, build_program, wait_until
from upload_servers import free_port

MARKUP = "<img src=x onerror=alert(1)><b>'&amp;"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync",
                 "disable-background-networking", "disable-component-update", "no-proxy-server",
                 "window-size=1200,800", f"user-data-dir={tmp_path_factory.mktemp('profile')}"]:
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield driver


@pytest.fixture
def page(browser, tmp_path):
    """Fails a test in which a script failed, or the security policy had to block something."""
    page = Page(browser, tmp_path / "downloads")
    page.resize(1200)
    yield page
    browser.get("about:blank")
    assert [entry for entry in browser.get_log("browser") if entry["source"] != "network"] == []


class Page:
    def __init__(self, browser, downloads):
        self.browser, self.run, self.downloads = browser, browser.execute_script, downloads
        self.open = browser.get
        browser.execute_cdp_cmd("Browser.setDownloadBehavior",
                                {"behavior": "allow", "downloadPath": str(downloads)})

    def resize(self, width):
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False})

    def texts(self, selector):
        return self.run(
            "return [...document.querySelectorAll(arguments[0])].map(node => node.textContent)",
            selector)

    def expect(self, text, selector="main"):
        wait_until(lambda: any(text in found for found in
                               self.texts(f"body:has([aria-busy=false]) {selector}")))

    def click(self, text):
        """Clicks the first link, button or disclosure with this text."""
        self.browser.find_element(By.XPATH, "//*[self::a or self::button or self::summary]"
                                            f'[contains(., "{text}")]').click()

    def control(self, label):
        return self.browser.find_element(By.CSS_SELECTOR, f"[aria-label='{label}']")

    def download(self, text, suffix):
        self.click(text)
        return wait_until(lambda: next(self.downloads.glob(f"*{suffix}"), None))

    def plotted(self):
        return sum(int(text.split()[0]) for text in self.texts(".plot title"))


@pytest.fixture(scope="module")
def editor(tmp_path_factory):
    path = tmp_path_factory.mktemp("editor") / "editor"
    return build_program(path, "collector_sample.c", *LINK_FAULTLINE)


def test_from_an_empty_collector_to_a_reports_stack(sandbox, serve, page, editor):
    key = "it's a key"
    collector = serve("--symbols", editor, env={"FAULTLINE_UPLOAD_KEY": key})
    page.open(collector.page)
    page.expect("No reports yet")
    for version, bug in [("1.9", "null"), ("1.10", "null"), ("1.10", "recursion")]:
        sandbox.run(editor, version, bug)
    page.control("Upload key").send_keys(key)
    sent = sandbox.run("sh", "-c", page.texts("pre")[0], env={"PATH": f"{FAULTLINE.parent}:/bin"})
    assert sent.returncode == 0, sent.stderr
    collector.groups()
    page.browser.refresh()
    page.expect("3 reports in 2 groups")
    assert page.texts("a.title") == ["null-dereference in append_line", "stack-overflow in lay_out"]
    assert page.texts("td.number") == ["2", "1"]
    assert page.texts("tbody tr:first-child .tag") == ["1.10", "1.9"]
    assert page.texts("tbody tr:last-child .badge") == page.texts(".badge") == ["New in 1.10"]

    Select(page.control("All versions")).select_by_visible_text("1.9")
    page.expect("1 report in 1 group")
    page.click("append_line")
    page.expect("null pointer", ".cause")
    assert page.texts(".culprit") == ["append_line"]
    assert page.texts(".paths code") == ["append_line < main"]
    page.click("Latest report")
    for expected in ["opened notes.txt", "collector_sample.c:", "dark", "SIGSEGV", "1.9"]:
        page.expect(expected)
    saved = page.download("Minidump", ".dmp")
    assert saved.read_bytes() == next(sandbox.store.rglob(saved.name)).read_bytes()

    page.click("dark")
    page.expect("3 matching reports")
    page.click("lay_out")
    page.expect("more times", ".stack")
    assert len(page.texts(".stack tr")) < 20 and "main" in page.texts(".stack code")


def test_a_use_after_free_shows_where_the_block_came_from(sandbox, serve, page, editor):
    sandbox.run(FAULTLINE, "run", "--heap-guard=1", "--", editor, "1.0", "freed")
    collector = serve("--symbols", editor)
    report = collector.upload(sandbox.dumps()[0].read_bytes())
    for route in [f"group/{collector.group_of(report)['signature']}", f"report/{report}"]:
        page.open(f"{collector.page}#/{route}")
        page.expect("use-after-free in append_line", "h1")
        page.expect("Latest report" if "group" in route else "Minidump")
        freed, allocated = page.texts(".related")
        assert freed.startswith("Freed by thread") and "close_buffer" in freed
        assert allocated.startswith("Allocated by thread") and "open_buffer" in allocated


def test_a_throw_site_is_shown_and_found(sandbox, serve, page, tmp_path):
    program = build_program(tmp_path / "rethrow", "rethrow.cc", compiler="g++")
    sandbox.run(FAULTLINE, "run", "--throw-sites", "--", program)
    collector = serve("--symbols", program)
    group = collector.group_of(collector.upload(sandbox.dumps()[0].read_bytes()))
    page.open(f"{collector.page}#/group/{group['signature']}")
    page.expect("uncaught-exception in find_item", "h1")
    [thrown] = page.texts(".related")
    assert thrown.startswith("Thrown by thread") and "price_of" in thrown
    assert page.texts(".related .culprit") == page.texts(".culprit") == ["find_item()"]
    assert collector.api("reports?search=price_of")["total"] == 1


def test_a_kill_shows_where_the_program_was(sandbox, serve, page):
    sandbox.run(FAULTLINE, "run", "--ptrace", "--", "sh", "-c", "kill -KILL $$")
    collector = serve()
    report = collector.upload(wait_until(sandbox.dumps)[0].read_bytes())
    for route in [f"group/{collector.group_of(report)['signature']}", f"report/{report}"]:
        page.open(f"{collector.page}#/{route}")
        page.expect("Latest report" if "group" in route else "Minidump")
        page.expect("the process was killed", ".cause")
        page.expect("of memory in use", ".cause")
        assert page.texts("h1")[0].startswith("killed")
        assert "kill" in page.texts(".crashed .stack code")[0]


def test_text_from_a_crash_stays_text(serve, page):
    collector = serve()
    fields = {"prod": MARKUP, "ver": MARKUP, MARKUP: f"{MARKUP}\u202e"}
    report = collector.upload(
        form(foreign_dump(module=f"/{MARKUP}"), fields, {"é.html": MARKUP.encode()}), FORM)
    signature = collector.triage(collector.group_of(report)["signature"], note=MARKUP)["signature"]
    places = {"": "a.title", f"group/{signature}": ".saved", f"report/{report}": "dt"}
    for route, selector in places.items():
        page.open(f"{collector.page}#/{route}")
        page.expect(MARKUP, selector)
        assert page.texts("main img, main b") == []
    page.expect(f"{MARKUP}\\u202e", "dd")
    assert page.download("é.html", "é.html").read_text() == MARKUP


def test_filters_apply_to_table_and_plot_and_keep_the_focus(serve, page):
    collector = serve()
    for bug, version, age in [(1, "1", HOUR), (1, "1", 3 * DAY), (1, "2", 60 * DAY), (2, "2", 9)]:
        report = collector.crash(bug, version, age)
    collector.groups()
    page.open(collector.page)
    for action, summary, counts in [
        (lambda: None, "4 reports in 2", ["3", "1"]),
        (lambda: page.click("24 hours"), "2 reports in 2", ["1", "1"]),
        (lambda: page.click("7 days"), "3 reports in 2", ["2", "1"]),
        (lambda: page.control("Search").send_keys("0x1001"), "2 reports in 1", ["2"]),
        (lambda: page.control("Search").send_keys(Keys.BACKSPACE * 6), "3 reports in 2",
         ["2", "1"]),
    ]:
        action()
        page.expect(summary, ".heading")
        assert page.texts(".groups td.number") == counts
        assert page.plotted() == sum(map(int, counts))
    assert page.browser.switch_to.active_element == page.control("Search")

    for summary in ["1 report in 1", "2 reports in 1"]:
        page.control("All versions").send_keys(Keys.DOWN)
        page.run("getSelection().selectAllChildren(document.querySelector('h1'))")
        page.expect(summary, ".heading")
        assert page.browser.switch_to.active_element == page.control("All versions")
        assert page.run("return getSelection().toString()") == "Crash groups"
    page.browser.back()
    page.expect("1 report in 1", ".heading")
    assert Select(page.control("All versions")).first_selected_option.text == "2"
    page.control("Search").send_keys(f"Saved as {report[:8]}\n")
    page.expect(report[:12], ".found")


def test_long_lists_are_whole_and_the_way_back_keeps_the_place(serve, page):
    collector = serve()
    for serial in range(1002):
        collector.crash(serial if serial < 52 else 0, f"3.0-nightly.{serial}")
    collector.groups()
    page.open(f"{collector.page}#/?days=7")
    page.expect("1–50 of 52")
    offered = page.texts("[aria-label='All versions'] option")
    assert len(offered) == 1003 and offered[1] == "3.0-nightly.1001"
    first = page.texts("a.title")
    for go_back in [page.browser.back, lambda: page.click("Crash groups")]:
        page.run("scrollTo(0, 900); document.querySelector('a.title').click()")
        page.expect("951 versions")
        go_back()
        page.expect("1–50 of 52")
        assert page.run("return [scrollY, location.hash]") == [900, "#/?days=7"]
    page.click("Next")
    page.expect("51–52 of 52")
    assert len(set(first + page.texts("a.title"))) == 52

    page.browser.back()
    page.expect("1–50 of 52")
    page.click(first[0])
    page.expect("931 older versions")
    page.click("931 older versions")
    wait_until(lambda: len(page.texts(".versions tbody tr")) == 951)
    page.open(f"{collector.url}#/report/missing")
    page.expect("no report has that id")


OFF_SCREEN = """return [...document.querySelectorAll('main :is(a, code, td, h1, input, button)')]
    .filter(node => !node.closest('.trail') && node.getBoundingClientRect().right > innerWidth)
    .map(node => node.outerHTML)"""
BROKEN_WORDS = """return [...document.querySelectorAll('.title span, h1 span, .stack span')]
    .flatMap(node => [...node.childNodes]).filter(node => node.data)
    .flatMap(node => [...node.data.matchAll(/\\w+/g)].filter(word => {
      const range = new Range();
      range.setStart(node, word.index);
      range.setEnd(node, word.index + word[0].length);
      return range.getClientRects().length > 1;
    }).map(word => word[0]))"""


def test_a_large_report_is_folded_and_fits_a_phone(sandbox, serve, page, tmp_path):
    program = build_program(tmp_path / "viewer", "many_threads.cc", *LINK_FAULTLINE, compiler="g++")
    sandbox.run(program)
    collector = serve("--symbols", program, "--max-disk", "64")
    report = collector.upload(sandbox.dumps()[0].read_bytes())
    signature = collector.group_of(report)["signature"]
    page.resize(390)
    for route in ["", "symbols", f"group/{signature}", f"report/{report}"]:
        page.open(f"{collector.page}#/{route}")
        page.expect("", "h1")
        assert page.run(OFF_SCREEN) == page.run(BROKEN_WORDS) == [], route
    assert "visit_every_paragraph" in page.texts("h1")[0] and len(page.texts("h1")[0]) < 130
    assert max(map(len, page.texts(".stack code"))) < 130
    assert "many_threads.cc:21" in page.texts(".place")
    threads = collector.api(f"reports/{report}/report.json")["threads"]
    stacks = {str(thread["frames"]) for thread in threads if not thread["crashed"]}
    assert page.texts(".threads h2") == ["99 other threads"]
    assert len(page.texts(".threads summary")) == len(stacks) < 99


def test_a_lost_connection_is_named_and_tried_again(serve, page):
    port = str(free_port())
    collector = serve("--port", port, "--max-disk", "1")
    for _ in range(4):
        report = collector.crash(padding=MIB * 3 // 10)
    page.open(collector.page)
    page.expect("1 repeat of known crashes was dropped")
    collector.stop()
    page.run(f"location.hash = '#/report/{report}'")
    page.expect("cannot be reached", "#problem")
    assert "symbolized" not in page.texts("main")[0]
    serve("--port", port)
    page.expect("null pointer", ".cause")
    assert page.texts("#problem") == [""]


@pytest.fixture
def proxied(sandbox, serve):
    """A collector, and its address behind a reverse proxy under a path prefix."""
    collector = serve("--host", "localhost",
                      env={"FAULTLINE_UPLOAD_KEY": "apps", "FAULTLINE_SYMBOL_KEY": "ci"})
    port, settings = free_port(), sandbox.directory / "proxy.conf"
    settings.write_text(f'Port {port}\nListen 127.0.0.1\nReverseOnly Yes\n'
                        f'ReversePath "/team/crashes/" "{collector.url}"\n')
    with subprocess.Popen(["tinyproxy", "-d", "-c", settings], stdout=subprocess.DEVNULL) as proxy:
        def is_listening():
            with socket.socket() as client:
                return client.connect_ex(("127.0.0.1", port)) == 0
        try:
            wait_until(is_listening)
            yield collector, f"http://localhost:{port}/team/crashes/"
        finally:
            proxy.kill()


def test_a_team_triages_behind_a_reverse_proxy(sandbox, proxied, page, editor):
    collector, url = proxied

    def crash(version, bug):
        sandbox.run(editor, version, bug)
        sandbox.faultline("upload", "--url", url, env={"FAULTLINE_UPLOAD_KEY": "apps"})
        return collector.groups()["groups"]

    sandbox.faultline("upload-symbols", "--url", url[:-1], editor,
                      env={"FAULTLINE_SYMBOL_KEY": "ci"})
    [group] = crash("1.0", "null")
    crash("1.0", "recursion")
    shared = f"{url}#/group/{group['signature']}"
    page.open(shared)
    page.expect("Sign in")
    page.control("Token").send_keys("wrong\n")
    page.expect("That token is wrong")
    page.control("Token").send_keys(Keys.BACKSPACE * 5 + f"{collector.page}\n")
    page.expect("append_line", "h1")

    page.control("Note").send_keys("Ticket 7")
    page.control("Version with the fix").send_keys("1.1\n")
    page.expect("Resolved in 1.1", ".badge")
    assert page.texts(":focus") == ["Reopen"]
    page.click("Save note")
    page.expect("Ticket 7", ".saved")
    assert len(page.texts(".triage :focus")) == 1
    crash("1.1", "null")
    page.open(f"{url}?token={collector.token}#/group/{group['signature']}")
    page.expect("Regressed in 1.1", ".badge")
    assert page.browser.current_url == shared
    assert collector.token not in page.run("return document.documentElement.outerHTML")

    page.click("Merge into another group")
    page.expect("Find", "button")
    page.control("The other group").send_keys("lay_out\n")
    page.expect("Merge into it")
    page.click("Merge into it")
    page.expect("lay_out", "h1")
    page.click("Split off")
    page.expect("1 report in all")
    page.click("Ignore")
    page.expect("Ignored", ".badge")
    page.click("Crash groups")
    page.expect("2 reports in 1 group")
    page.click("Sign out")
    page.expect("Sign in", "h2")
    page.browser.refresh()
    page.expect("Sign in", "h2")
