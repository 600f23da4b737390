"""`python -m pt2check_app` is the `pt2check` command."""

from pt2check_app.cli.main import main

if __name__ == "__main__":
    main()
