"""Running one check: its files, its terms, and the worker processes that keep it within its limits."""
