"""The HTML report, in a real browser with no network."""

import pytest
from playwright.sync_api import expect

from pt2check.report.render import render
from pt2check_schemas.report import Edge
from tests.browser import open_page
from tests.verifier.report.render.reports import failed, hostile, incomplete, node, passed, violation


@pytest.fixture
def show(browser, repository):
    """Opens reports from a file. The page may ask for nothing else, and may log no complaint."""
    file = repository / "report.html"
    requests, complaints = set(), []
    with open_page(browser, offline=True) as page:
        page.on("request", lambda request: requests.add(request.url))
        page.on("console", lambda message: complaints.append(message.text))

        def opened(*reports):
            file.write_text(render(reports, "html", root=repository), encoding="utf-8")
            page.goto(file.as_uri())
            return page

        yield opened
    assert (requests, complaints) == ({file.as_uri()}, [])


def shown_rules(page):
    return page.locator(".violation:not([hidden]) > header code").all_text_contents()


def test_report_has_the_verdict_the_source_and_the_program(show):
    page = show(failed())

    expect(page).to_have_title("FAILED: resnet.pt2 · pt2check")
    expect(page.get_by_text("models/resnet.py:61", exact=True)).to_be_visible()
    expect(page.locator(".signature")).to_contain_text("float32[s0, 3, 224, 224]")
    expect(page.locator(".signature")).to_contain_text("1 <= s0 <= 64")
    expect(page.locator(".needs")).to_contain_text("acme.soft_clip.default import the module that registers it")
    expect(page.locator(".ops tr").first).to_have_text("aten.conv2d.default20")
    expect(page.locator(".suppressed")).to_contain_text("the backend has a kernel")
    page.get_by_text("Also at 1 other line").click()
    expect(page.get_by_text("models/resnet.py:104", exact=True)).to_be_visible()


def test_filters_combine(show):
    page = show(failed())

    page.get_by_label("1 suppressed").uncheck()
    page.get_by_label("1 warning").uncheck()
    assert shown_rules(page) == ["op/mutates-input", "compat/size"]
    page.get_by_label("Search violations").fill("LAYER2.0 identity")
    assert shown_rules(page) == ["op/mutates-input"]
    page.get_by_label("Rule").select_option("compat/size")
    assert shown_rules(page) == []
    expect(page.get_by_role("status")).to_have_text("0 of 4 shown")


def test_tree_marks_faulty_modules_and_filters_from_the_keyboard(show):
    faults = [
        violation(rule=f"op/{name}", locations=[node("n", module, 61, "x")])
        for name, module in {"first": "layer1.0@1", "second": "layer10", "third": ""}.items()
    ]
    page = show(passed(verdict="failed", violations=faults))

    expect(page.locator(".tree .own")).to_have_text(["model", "layer1.0", "layer10"])
    expect(page.get_by_text("layer2.0")).to_be_hidden()
    page.get_by_role("button", name="Show 1 violation in layer1", exact=True).press("Enter")
    assert shown_rules(page) == ["op/first"]
    expect(page.get_by_text("layer1.1")).to_be_visible()
    page.keyboard.press("Enter")
    assert shown_rules(page) == ["op/first", "op/second", "op/third"]


def test_picture_has_shapes_on_its_edges(show):
    page = show(failed())

    expect(page.locator("svg .faulty text")).to_have_text(["add__0", "aten.add_.Tensor"])
    shapes = ["f32[s0, 64, 56, 56]", "f32[s0, 1, 56, 56]", "f32[s0, 64, 56, 56]"]
    expect(page.locator("svg .edge text")).to_have_text(shapes)


def test_crowded_picture_has_no_overlap(show):
    report = failed()
    edge = Edge(value="p_encoder_layer_11_attention_output_dense_weight", type="f32[s0, 12, s1, 64]", op="parameter")
    report.violations[0].neighbourhood.inputs = [edge] * 40
    page = show(report)

    texts = page.locator("svg text").evaluate_all("all => all.map(text => text.getBoundingClientRect().toJSON())")

    expect(page.locator("svg")).to_contain_text("34 more")
    for index, one in enumerate(texts):
        for other in texts[:index]:
            across = min(one["right"], other["right"]) - max(one["left"], other["left"])
            down = min(one["bottom"], other["bottom"]) - max(one["top"], other["top"])
            assert min(across, down) < 1


def test_several_files_open_where_there_is_something_to_fix(show):
    page = show(passed(), incomplete(), failed(), failed("other.pt2"))

    expect(page.locator("h1")).to_have_text("4 files: 1 passed, 2 failed, 1 incomplete")
    expect(page.locator(".report[open] h2")).to_have_text(["future.pt2", "resnet.pt2", "other.pt2"])
    expect(page.locator(".unfinished")).to_contain_text("schema 9.0 is unknown")
    page.get_by_label("Search violations").first.fill("pickle")
    expect(page.get_by_role("status")).to_have_text(["1 of 4 shown", "4 of 4 shown"])


def test_text_from_the_file_stays_text_and_fits_a_phone(show):
    page = show(hostile())
    page.set_viewport_size({"width": 380, "height": 800})

    expect(page.locator("h1")).to_contain_text('</script></pre><img src=x onerror="window.ran=1">\\x1b')
    assert page.evaluate("[window.ran, document.images.length, document.documentElement.scrollWidth]") == [None, 0, 380]


def test_report_is_complete_without_scripts(browser):
    with open_page(browser, java_script_enabled=False) as page:
        page.set_content(render([failed()], "html"))

        expect(page.locator("svg")).to_be_visible()
        expect(page.get_by_role("search")).to_be_hidden()


def test_dark_theme_follows_the_system(show):
    page = show(passed())
    expect(page.locator("body")).to_have_css("background-color", "rgb(245, 246, 248)")

    page.emulate_media(color_scheme="dark")

    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 20, 24)")


def test_size_follows_the_causes_and_not_the_nodes():
    def size(nodes):
        places = [node(f"n{index}", f"layers.{index % 10}", 61, "x += 1") for index in range(nodes)]
        return len(render([passed(violations=[violation(locations=places)])], "html"))

    assert size(10_000) < size(20) + 100


def test_very_deep_module_path_is_drawn():
    report = passed(violations=[violation(locations=[node("n", ".".join(["m"] * 2000), 61, "x")])])

    assert 'class="error own"' in render([report], "html")
