"""The server's named policies, and which of them applies."""

from fnmatch import fnmatchcase
from pathlib import Path

from pt2check.errors import UsageError
from pt2check.policy import Policy, default_policy, load_policy
from pt2check_app.settings import Settings
from pt2check_schemas.listings import PolicyInfo

DEFAULT = "default"


class Policies:
    """Each `NAME.toml` of the policy folder. `default.toml` replaces the built-in default."""

    def __init__(self, settings: Settings) -> None:
        self._named = {DEFAULT: default_policy()} | (_load(settings.policy_dir) if settings.policy_dir else {})
        self._patterns = [
            (pattern.strip(), self.named(name.strip()))
            for pattern, _, name in (entry.rpartition("=") for entry in settings.model_policies)
        ]

    def named(self, name: str | None) -> Policy:
        name = DEFAULT if name is None else name
        if name not in self._named:
            raise UsageError(f"there is no policy {name!r}; the server has: {', '.join(sorted(self._named))}")
        return self._named[name]

    def for_caller(self, name: str | None) -> Policy:
        if name not in (None, DEFAULT) and self._named[DEFAULT].document.locked:
            raise UsageError("the server's default policy is locked, so `policy` cannot name another")
        return self.named(name)

    def for_model(self, model: str) -> Policy:
        matching = (policy for pattern, policy in self._patterns if fnmatchcase(model, pattern))
        return next(matching, self._named[DEFAULT])

    def infos(self) -> list[PolicyInfo]:
        return [
            PolicyInfo(name=name, sha256=policy.sha256, default=name == DEFAULT, policy=policy.document)
            for name, policy in sorted(self._named.items())
        ]


def _load(folder: Path) -> dict[str, Policy]:
    if not folder.is_dir():
        raise UsageError(f"PT2CHECK_POLICY_DIR: {folder} is not a folder")
    policies: dict[str, Policy] = {}
    mistakes: dict[Path, UsageError] = {}
    for path in sorted(folder.glob("*.toml")):
        try:
            policies[path.stem] = load_policy(path)
        except UsageError as error:
            mistakes[path] = error
    # A dialect file is no policy, but it may lie beside the policy that names it.
    dialects = {(folder / name).resolve() for policy in policies.values() for name in policy.document.dialect_files}
    if messages := [str(error) for path, error in mistakes.items() if path.resolve() not in dialects]:
        raise UsageError("\n".join(messages))
    return policies
