"""The server's front page, in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.browser import open_page
from tests.editing import EditableArchive
from tests.models import saved
from tests.servers import running_server

pytestmark = pytest.mark.full

TOKEN = "a-token-for-the-page"
# Only keeps a broken test from hanging.
PATIENCE = 120_000
DROP = """files => {
    const dataTransfer = new DataTransfer();
    for (const [name, bytes] of files) dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with running_server(tmp_path_factory.mktemp("server"), PT2CHECK_TOKENS=TOKEN) as running:
        yield running


@pytest.fixture
def page(browser, server):
    requests = []
    with open_page(browser) as opened:
        opened.set_default_timeout(PATIENCE)
        opened.on("request", lambda request: requests.append(request.url))
        opened.goto(server.url)
        yield opened
    assert [url for url in requests if not url.startswith(server.url) or TOKEN in url] == []


def choose(page, field, name, content):
    page.locator(f"[name={field}]").set_input_files({"name": name, "mimeType": "", "buffer": content})


def report(page):
    frame = page.frame_locator("iframe")
    frame.locator(".banner").wait_for()
    return frame


def problem(page):
    page.get_by_role("alert").wait_for()
    return page.get_by_role("alert")


def test_dropped_file_gets_a_report_that_filters_and_saves(page):
    broken = EditableArchive(saved("mlp")).retarget("relu", "torch.ops.aten.relu_fused.default").bytes()
    page.get_by_label("Token").fill(TOKEN)

    page.evaluate(DROP, [["net.pt2", list(broken)]])

    expect(report(page).locator(".verdict")).to_have_text("FAILED")
    expect(report(page).locator("svg .faulty")).to_contain_text("relu_fused")
    report(page).get_by_label("Search violations").fill("no such thing")
    expect(report(page).get_by_role("status")).to_have_text("0 of 1 shown")
    assert page.evaluate("document.querySelector('iframe').contentDocument") is None
    with page.expect_download() as download:
        page.get_by_role("link", name="Save the report").click()
    assert download.value.suggested_filename == "net.pt2.html"
    assert "relu_fused" in download.value.path().read_text(encoding="utf-8")


def test_missing_token_is_asked_for(page):
    choose(page, "file", "net.pt2", saved("mlp"))

    expect(problem(page)).to_contain_text("401")
    expect(page.get_by_label("Token")).to_be_focused()
    page.keyboard.type(f"{TOKEN}\n")
    expect(report(page).locator(".verdict")).to_have_text("PASSED")
    expect(page.get_by_role("alert")).to_be_hidden()
    expect(page.locator("#dialects option", has_text="CORE_ATEN")).to_have_count(1)


def test_options_reach_the_check(page):
    page.get_by_label("Token").fill(TOKEN)
    page.get_by_label("Dialect").fill("CORE_ATEN")
    page.get_by_label("Target torch").fill("2.13")
    page.get_by_label("Target device").select_option("cpu")
    page.get_by_label("Strict").check()
    page.get_by_text("Baseline and allowed globals").click()
    page.get_by_label("Allowed globals").fill("acme.A, acme.B")
    choose(page, "baseline", "old.pt2", saved("mlp"))

    choose(page, "file", "net.pt2", saved("mlp"))

    terms = "dialect CORE_ATEN, policy default, target torch 2.13, cpu, baseline old.pt2, strict"
    expect(report(page).locator(".banner")).to_contain_text(terms)
    expect(report(page).locator("footer")).to_contain_text("acme.A, acme.B")


def test_problem_is_shown_as_text(page):
    page.get_by_label("Token").fill(TOKEN)
    page.get_by_label("Dialect").fill("<b>bold</b>")

    choose(page, "file", "net.pt2", saved("mlp"))

    expect(problem(page)).to_contain_text("400")
    expect(problem(page)).to_contain_text("<b>bold</b>", ignore_case=True)


def test_failures_before_the_server_are_explained(page):
    page.evaluate(DROP, [["a.pt2", []], ["b.pt2", []]])
    expect(problem(page)).to_contain_text("One file at a time")

    page.route("**/v1/verify?*", lambda route: route.fulfill(status=502, body="<h1>Proxy</h1>"), times=1)
    page.evaluate(DROP, [["a.pt2", []]])
    expect(problem(page)).to_contain_text("502 Bad Gateway")

    page.context.set_offline(True)
    page.get_by_role("button", name="Verify").click()
    expect(problem(page)).to_contain_text("The upload did not finish")
