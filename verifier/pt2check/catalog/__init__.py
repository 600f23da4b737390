"""What each torch release knows, read from the files in `data/`, which `tools/catalog` generates."""
