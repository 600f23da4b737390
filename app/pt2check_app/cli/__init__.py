"""The `pt2check` command, one module for each group of subcommands."""
