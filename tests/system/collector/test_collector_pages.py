"""The collector's pages, in headless Chromium."""

import os
import shutil
import urllib.request

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from collector_harness import FORM, foreign_dump, form
from harness import LINK_FAULTLINE, build_program, wait_until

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
def page(browser):
    """Fails a test in which a script failed, or the security policy had to block something."""
    yield Page(browser)
    browser.get("about:blank")
    assert [entry for entry in browser.get_log("browser") if entry["source"] != "network"] == []


class Page:
    def __init__(self, browser):
        self.browser, self.open = browser, browser.get

    def texts(self, selector):
        return self.browser.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map(node => node.textContent)",
            selector)

    def expect(self, text, selector="main"):
        wait_until(lambda: any(text in found for found in
                               self.texts(f"body:has([aria-busy=false]) {selector}")))

    def link(self, text):
        return self.browser.find_element(By.PARTIAL_LINK_TEXT, text)

    def control(self, label):
        return self.browser.find_element(By.CSS_SELECTOR, f"[aria-label='{label}']")

    def download(self, text):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(self.link(text).get_attribute("href")) as response:
            return response.headers.get_filename(), response.read()


def test_from_the_list_to_a_reports_stack(sandbox, serve, page, tmp_path):
    program = build_program(tmp_path / "editor", "collector_sample.c", *LINK_FAULTLINE)
    collector = serve("--symbols", program)
    page.open(collector.page)
    page.expect(f"faultline upload --url {collector.url}")

    for version, bug in [("1.0", "null"), ("1.1", "null"), ("1.1", "recursion")]:
        sandbox.run(program, version, bug)
    sandbox.faultline("upload", "--url", collector.url)
    collector.groups()
    page.browser.refresh()
    page.expect("3 reports in 2 groups")
    assert page.texts("a.title") == ["null-dereference in append_line", "stack-overflow in lay_out"]
    assert page.texts("td.number") == ["2", "1"]
    assert sorted(page.texts("tbody tr:first-child .tag")) == ["1.0", "1.1"]
    assert len(page.texts(".plot .bar")) == 30
    assert sum(int(text.split()[0]) for text in page.texts(".plot title")) == 3

    Select(page.control("All versions")).select_by_visible_text("1.0")
    page.expect("1 report in 1 group")
    page.link("append_line").click()
    page.expect("1 report of 1.0")
    page.link("Latest report").click()
    page.expect("null pointer", ".cause")
    assert page.texts(".culprit") == ["append_line"]
    for expected in ["collector_sample.c:", "opened notes.txt", "dark", "SIGSEGV"]:
        page.expect(expected)
    name, content = page.download("Minidump")
    assert content == next(sandbox.store.rglob(name)).read_bytes()

    page.link("Crash groups").click()
    page.expect("3 reports in 2 groups")
    page.link("lay_out").click()
    page.expect("Latest report")
    page.link("Latest report").click()
    page.expect("more times", ".stack")
    assert len(page.texts(".stack tr")) < 20 and "main" in page.texts(".stack code")


def test_text_from_a_crash_stays_text(serve, page):
    collector = serve()
    fields = {"prod": MARKUP, "ver": MARKUP, MARKUP: f"{MARKUP}\u202e"}
    report = collector.upload(
        form(foreign_dump(module=f"/{MARKUP}"), fields, {f"{MARKUP}é.html": MARKUP.encode()}), FORM)
    signature = collector.groups()["groups"][0]["signature"]
    places = {"": "a.title", f"group/{signature}": ".halves td", f"report/{report}": "dt"}
    for route, selector in places.items():
        page.open(f"{collector.page}#/{route}")
        page.expect(MARKUP, selector)
        assert page.texts("main img, main b") == []
    page.expect(f"{MARKUP}\\u202e", "dd")
    assert page.download(".html") == (f"{MARKUP}é.html", MARKUP.encode())


def test_paging_searching_and_missing_things(serve, page):
    collector = serve()
    reports = [collector.upload(foreign_dump(pc=0x401000 + offset)) for offset in range(52)]
    collector.groups()
    page.open(collector.page)
    page.expect("1–50 of 52")
    first = page.texts("a.title")
    page.link("Next").click()
    page.expect("51–52 of 52")
    assert len(set(first + page.texts("a.title"))) == 52

    page.control("Search").send_keys(f"CrashID={reports[7].upper()}\n")
    page.expect("1 report in 1 group")
    page.open(f"{collector.page}#/report/missing")
    page.expect("no report has that id")
