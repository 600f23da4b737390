"""The `pt2check` command, also as `python -m pt2check_app`."""

import gc
import os


def run() -> None:
    """A check is so short that what Python does around it counts."""
    # Otherwise pydantic reads the entry points of every installed package, in search of plugins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # What the imports create lives to the end, so collections during them would free nothing.
    gc.disable()
    from pt2check_app.cli.main import main
    from pt2check_app.cli.standard_error import escape_standard_error

    gc.freeze()
    gc.enable()
    escape_standard_error()
    try:
        main()
    finally:
        # Python would take every module apart at exit, which for torch takes half a second.
        gc.freeze()


if __name__ == "__main__":
    run()
