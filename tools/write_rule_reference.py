"""Write `docs/rules.md` from the built-in rules: `make docs`."""

from itertools import groupby
from pathlib import Path
from textwrap import fill

from pt2check.reference import rule_infos

PAGE = Path(__file__).parent.parent / "docs" / "rules.md"
_HEAD = """\
# Rules

`make docs` writes this page from the rules' own docstrings. `pt2check explain RULE` and `GET /v1/rules` give the same
text. A [policy](policies.md) can change a rule's severity."""


def page() -> str:
    blocks = [_HEAD]
    for category, infos in groupby(rule_infos(), lambda info: info.name.partition("/")[0]):
        blocks.append(f"## {category}")
        for info in infos:
            texts = (f"**{info.severity.capitalize()}.** {info.summary} {info.why}", f"**Fix:** {info.fix}")
            blocks += [
                f"### {info.name}",
                *(fill(text, 120, break_on_hyphens=False) for text in texts),
                f"```python\n{info.example}\n```",
            ]
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
