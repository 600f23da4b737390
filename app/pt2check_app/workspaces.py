"""The name of a registered model that is in one of MLflow's workspaces: `WORKSPACE::MODEL`.

MLflow allows no colon in a model's name. A model of the default workspace goes by its name alone, so that its jobs and
reports are still its own after workspaces are turned on.
"""

SEPARATOR = "::"
DEFAULT_WORKSPACE = "default"


def qualified(workspace: str | None, name: str) -> str:
    return name if workspace in (None, DEFAULT_WORKSPACE) else f"{workspace}{SEPARATOR}{name}"


def split(model: str) -> tuple[str | None, str]:
    """The workspace, if it is named, and the model's name there."""
    workspace, separator, name = model.partition(SEPARATOR)
    return (workspace, name) if separator else (None, model)
