"""The nearest valid spelling of a name that someone got wrong."""

from collections.abc import Iterable


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    # Most checks meet no misspelling, and are spared this import.
    from difflib import get_close_matches

    by_folded = {choice.casefold(): choice for choice in choices}
    matches = get_close_matches(word[:200].casefold(), by_folded, n=1, cutoff=cutoff)
    return by_folded[matches[0]] if matches else None


def suggest(word: str, choices: Iterable[str]) -> str:
    """The end of a message: the nearest choice or, if none is near, the first few."""
    known = list(choices)
    if match := nearest(word, known):
        return f"did you mean `{match}`?"
    shown = ", ".join(f"`{choice}`" for choice in known[:16])
    return f"use one of {shown} …" if len(known) > 16 else f"use one of {shown}"
