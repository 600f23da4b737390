"""Help that several rules give."""

from pt2check.archive.zips import SAVE_AGAIN

FROM_A_PASS = "torch does not write this: fix the pass or tool that edited the program, or export the model again"
UPDATE_SIGNATURE = "update `graph_signature` in the pass that changed the graph, or export the edited module again"
DISTRUST = "torch does not write this: do not load the file, and export the model again from its source"

__all__ = ["DISTRUST", "FROM_A_PASS", "SAVE_AGAIN", "UPDATE_SIGNATURE"]
