"""`pt2check rules`, `explain` and `dialects`."""

from textwrap import indent

import click

from pt2check.reference import dialect_infos, rule_info, rule_infos
from pt2check_app.cli.verify import local_policy


@click.command()
def rules() -> None:
    """List every rule."""
    infos = rule_infos()
    width = max(len(info.name) for info in infos)
    for info in infos:
        click.echo(f"{info.name:{width}}  {info.severity:7}  {info.summary}")


@click.command()
@click.argument("rule")
def explain(rule: str) -> None:
    """Say what a rule finds, why that matters and how to fix it."""
    info = rule_info(rule)
    click.echo(f"{info.name} ({info.severity})\n\n{click.wrap_text(info.summary)}")
    for heading, text in (("Why it matters", info.why), ("How to fix", info.fix)):
        click.echo(f"\n{heading}:\n{click.wrap_text(text, initial_indent='  ', subsequent_indent='  ')}")
    if info.example:
        click.echo(f"\nExample:\n{indent(info.example, '  ')}")


@click.command()
@click.option("--policy", metavar="FILE", help="Also list the dialects of this policy, rather than the nearest one's.")
def dialects(policy: str | None) -> None:
    """List the dialects: the built-in ones, the policy's, and those of installed packages."""
    for info in dialect_infos(local_policy(policy)):
        click.echo(f"{info.name} ({f'extends {info.extends}; ' if info.extends else ''}{info.origin})")
        for line in filter(None, [info.description, *info.restrictions]):
            click.echo(click.wrap_text(line, initial_indent="  ", subsequent_indent="    "))
