"""A program as its callers and its host see it. Reports, targets and baselines share these views."""
