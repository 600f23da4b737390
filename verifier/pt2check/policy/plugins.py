"""Loading a team's rules, from the files that a policy names and from installed packages.

Each is a provider of the rule set. Worker processes are sent the providers, and load the rules again from them.
"""

import sys
from functools import cache
from importlib import import_module
from importlib.util import decode_source
from operator import attrgetter
from pathlib import Path
from types import ModuleType

from msgspec import Struct

from pt2check.errors import UsageError
from pt2check.plan.ruleset import Rule
from pt2check.policy.documents import digest
from pt2check.policy.installed import entry_points
from pt2check.rules import built_in_rules

ENTRY_POINTS = "pt2check.plugins"


class PluginFile(Struct, frozen=True):
    """It carries its source, so that a worker runs the code that the digest covers, even after the file has changed."""

    path: str
    source: str

    @classmethod
    def read(cls, path: Path) -> "PluginFile":
        try:
            return cls(str(path.resolve()), decode_source(path.read_bytes()))
        except OSError as error:
            raise UsageError(f"{path}: cannot be read: {error.strerror}") from None
        except (SyntaxError, UnicodeDecodeError):
            raise UsageError(f"{path}: Python cannot read it as text: save it again as UTF-8") from None

    @property
    def sha256(self) -> str:
        return digest(self.source)

    @property
    def origin(self) -> str:
        return Path(self.path).name

    def load(self) -> object:
        module = ModuleType(f"pt2check_plugin_{digest([self.path, self.source])[:16]}")
        module.__file__ = self.path
        # Dataclasses and type hints look their module up here.
        sys.modules[module.__name__] = module
        exec(compile(self.source, self.path, "exec"), vars(module))
        return module

    def __call__(self) -> list[Rule]:
        return _rules_of(self)


class InstalledPlugin(Struct, frozen=True):
    """An entry point that names a module with rules, or one rule."""

    module: str
    attribute: str | None

    @property
    def path(self) -> str:
        return getattr(sys.modules.get(self.module), "__file__", None) or self.module

    @property
    def sha256(self) -> str:
        """Of each Python file of its package, since a rule may call any of them."""
        self()
        folders = getattr(sys.modules[self.module.partition(".")[0]], "__path__", ())
        files = [file for folder in folders for file in sorted(Path(folder).rglob("*.py"))] or [Path(self.path)]
        return digest([file.read_text(encoding="latin-1") for file in files if file.is_file()])

    @property
    def origin(self) -> str:
        return self.module

    def load(self) -> object:
        module = import_module(self.module)
        return attrgetter(self.attribute)(module) if self.attribute else module

    def __call__(self) -> list[Rule]:
        return _rules_of(self)


Plugin = PluginFile | InstalledPlugin


@cache
def installed_plugins() -> dict[InstalledPlugin, str]:
    """Each with its digest, taken when its code is imported."""
    plugins = [InstalledPlugin(entry.module, entry.attr) for entry in entry_points(ENTRY_POINTS)]
    return {plugin: plugin.sha256 for plugin in plugins}


@cache
def _rules_of(plugin: Plugin) -> list[Rule]:
    from pt2check.plugin.rules import describe, rules_in

    try:
        rules = rules_in(plugin.load(), plugin.origin)
    except (Exception, SystemExit) as error:
        raise UsageError(f"{plugin.path}: the plug-in cannot be loaded: {describe(error, plugin.path)}") from None
    if not rules:
        raise UsageError(f"{plugin.path}: the plug-in has no rule: mark a function with `@rule`, of `pt2check.plugin`")
    ours = {rule.name.partition("/")[0] for rule in built_in_rules()}
    for rule in rules:
        if (prefix := rule.name.partition("/")[0]) in ours:
            raise UsageError(f"{plugin.path}: `{prefix}/` is pt2check's: give `{rule.name}` a prefix of your own")
    return rules
