"""Questions about every stored model at once: which reports to check again, on what terms, and what is new."""
