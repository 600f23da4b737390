"""Help that several rules give."""

import json
from collections.abc import Sequence

from pt2check.archive.zips import SAVE_AGAIN

FROM_A_PASS = "torch does not write this: fix the pass or tool that edited the program, or export the model again"
UPDATE_SIGNATURE = "update `graph_signature` in the pass that changed the graph, or export the edited module again"
DISTRUST = "torch does not write this: do not load the file, and export the model again from its source"

__all__ = ["DISTRUST", "FROM_A_PASS", "SAVE_AGAIN", "UPDATE_SIGNATURE", "target_line"]


def target_line(key: str, names: Sequence[str]) -> str:
    listed = json.dumps([name[:200] for name in names[:10]], ensure_ascii=False)
    return f"say so in your policy, under `[target]`: `{key} = {listed}`"
