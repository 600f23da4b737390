"""The obstacles that a dialect declares for a backend, checked and put in the form of the measured ones."""

from pt2check.analysis.backends.traits import ARGUMENT_DETAILS, CALL_TRAITS, VALUE_TRAITS
from pt2check.catalog.backends import ABSENT, VALUE_ROLES, Obstacle
from pt2check.catalog.ops import find_op, overloads_of
from pt2check.common.spelling import suggest
from pt2check.plan.patterns import misspelling, normal
from pt2check.policy.documents import mistake
from pt2check.policy.dtypes import read_dtype
from pt2check_schemas.policy import DeclaredObstacle, DialectDefinition


def read_obstacles(definition: DialectDefinition, origin: str, table: str) -> tuple[tuple[str, Obstacle], ...]:
    return tuple(
        (declared.op, _obstacle(declared, origin, f"{table}obstacles[{index}]"))
        for index, declared in enumerate(definition.obstacles)
    )


def _obstacle(declared: DeclaredObstacle, origin: str, key: str) -> Obstacle:
    if problem := declared.op not in VALUE_ROLES and misspelling(declared.op):
        raise mistake(origin, f"{key}.op", problem)
    when = {}
    for name, given in declared.when.items():
        if name not in (known := _trait_names(declared.op, name)):
            raise mistake(origin, f"{key}.when", f"unknown trait `{name}`; {suggest(name, known)}")
        values = [str(value).lower() if isinstance(value, bool) else str(value) for value in _listed(given)]
        if name.endswith("dtype"):
            values = [value if value == ABSENT else read_dtype(value, origin, f"{key}.when") for value in values]
        # A flag that does not hold is absent, where an argument may really be False.
        is_flag = "." in name or name in CALL_TRAITS or declared.op in VALUE_ROLES
        when[name] = (*values, ABSENT) if is_flag and "false" in values else tuple(values)
    return Obstacle(declared.effect, declared.stage, declared.reason, when, help=declared.help)


def _listed(given: object) -> tuple[object, ...]:
    return given if isinstance(given, tuple) else (given,)


def _trait_names(op: str, wanted: str) -> list[str]:
    """Where the operator is a pattern or a custom one, any argument may exist."""
    if op in VALUE_ROLES:
        return list(VALUE_TRAITS)
    known = filter(None, map(find_op, [normal(op), *overloads_of(normal(op))]))
    arguments = [parameter.name for found in known for parameter in found.schema().parameters]
    arguments = arguments or [wanted.partition(".")[0]]
    return [*CALL_TRAITS, *arguments, *(f"{name}.{detail}" for name in arguments for detail in ARGUMENT_DETAILS)]
