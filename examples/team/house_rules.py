"""The shop's own rules. The policy names this file under `plugins`."""

from collections.abc import Iterator

from pt2check.plugin import Finding, Program, rule


@rule("shop/no-debug-modules")
def no_debug_modules(program: Program) -> Iterator[Finding]:
    """A debugging module is left in the model.

    Why it matters:
        It costs time in each call, and may log customers' data.

    How to fix:
        Remove it before you export.
    """
    for node in program.nodes:
        if "debug" in node.module:
            yield Finding(f"`{node.module}` is for debugging", help="remove it before you export", at=node)


@rule("shop/half-embeddings", severity="warning")
def half_embeddings(program: Program, from_rows: int = 10_000) -> Iterator[Finding]:
    """A large embedding table is not float16."""
    for weight in program.weights:
        lookups = [node for node in weight.readers if node.op.startswith("aten.embedding")]
        if lookups and weight.dtype != "float16" and weight.shape[0] >= from_rows:
            yield Finding(f"`{weight.name}` is {weight.dtype}", help="call `.half()` on it", at=lookups)
