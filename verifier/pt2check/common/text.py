"""Text from a file, made fit for a report."""

_LONGEST = 1000


def clip(text: str, longest: int = _LONGEST) -> str:
    """Short enough to read, and with no lone surrogate, which no encoding can write."""
    return (text if len(text) <= longest else f"{text[:longest]}…").encode(errors="replace").decode()
