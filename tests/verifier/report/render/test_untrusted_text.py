"""Text from a file stays text in every format."""

import re
import unicodedata
from html.parser import HTMLParser
from typing import get_args
from xml.etree import ElementTree

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pt2check.report.render import render
from pt2check.report.render.escaping import JOINERS, visible
from pt2check.report.render.summary import render_summary
from pt2check_schemas.options import Format
from tests.verifier.report.render.reports import HOSTILE, hostile

PIECES = [*HOSTILE.split(), *"`*_~\\<>&\"'#@|$![]():%. \n\t", "``", "::", "##[", "www.", "a@example.com", "<!--", "a"]
TEXTS = st.lists(st.sampled_from(PIECES) | st.characters(exclude_categories=["Cs"]), max_size=12).map("".join)


def any_text(test):
    cases = settings(max_examples=40, derandomize=True, deadline=None, database=None)
    test = given(text=TEXTS)(test)
    for text in (HOSTILE, " ::error::x", "\u3000::error::x", ":", ""):
        test = example(text=text)(test)
    return cases(test)


def markup(html):
    """The names of the tags and attributes that a parser finds."""
    found = set()
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.update([tag, *(f"{tag} {name}" for name, _ in attributes)])
    parser.handle_comment = found.add
    parser.feed(html)
    return found


def as_github_shows(report):
    return cmarkgfm.github_flavored_markdown_to_html(render([report, report], "markdown"), Options.CMARK_OPT_UNSAFE)


@pytest.mark.parametrize("format", [*get_args(Format), "inspect"])
@any_text
def test_nothing_acts_on_a_terminal_or_a_runner(format, text):
    report = hostile(text)
    document = render_summary(report) if format == "inspect" else render([report], format)

    hidden = {char for char in document if not char.isprintable() and unicodedata.category(char) != "Zs"}
    assert hidden <= set(f"\n{JOINERS}")
    assert not re.search(r"##\w*\[", document)
    commands = [line for line in document.split("\n") if line.lstrip().startswith("::")]
    assert len(commands) == (4 if format == "github" else 0)


@any_text
def test_junit_stays_well_formed(text):
    suites = ElementTree.fromstring(render([hostile(text)], "junit"))

    assert len(suites.findall(".//testcase")) == 6


@any_text
def test_markdown_gains_no_markup_link_or_mention(text):
    html = as_github_shows(hostile(text))

    assert markup(html) <= markup(as_github_shows(hostile("plain")))
    assert html.count("<strong>") <= as_github_shows(hostile("plain")).count("<strong>")
    assert not re.search(r"[@#]\w", re.sub(r"<code>.*?</code>", " ", html, flags=re.DOTALL))


@any_text
def test_html_gains_no_markup(text):
    assert markup(render([hostile(text)], "html")) <= markup(render([hostile("a.b")], "html")) | {"wbr"}


def test_hidden_characters_are_shown_as_escapes():
    assert r"red\x1b[31m\u202e\n é 模型" in render([hostile("red\x1b[31m\u202e\n é 模型")], "text")


@pytest.mark.parametrize(
    "text", ["画像\u3000入力", "\u0645\u06cc\u200c\u0631\u0648\u062f", "10\xa0km", "क्\u200dष", "👩\u200d💻"]
)
def test_spaces_and_joiners_of_written_language_stay(text):
    assert text in render([hostile(text)], "text")
    assert text in render([hostile(text)], "html")


def test_joiner_that_only_disguises_a_name_is_shown():
    assert visible("os\u200d.path é\u200c\u200c") == "os\\u200d.path é\u200c\\u200c"
