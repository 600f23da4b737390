"""From findings to the report, and from the report to each format."""
