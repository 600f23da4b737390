"""Scripts that run inside a throw-away environment. They import only the packages being measured."""
