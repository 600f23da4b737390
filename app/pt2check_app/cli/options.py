"""The flags that say what to hold a file to. But for `--policy`, each is a field of `Options`."""

from typing import get_args

import click

from pt2check_app.cli.output import Command
from pt2check_schemas.options import Device, Preset

_FLAGS = [
    click.option("--dialect", metavar="NAME", help="Require a dialect; `pt2check dialects` lists them."),
    click.option("--policy", metavar="FILE", help="A policy file or, with --server, the name of one of the server's."),
    click.option("--deep", is_flag=True, help="Re-derive every shape and scan the weights. Needs torch."),
    click.option("--strict", is_flag=True, help="Turn warnings into errors."),
    click.option("--allow-global", multiple=True, metavar="NAME", help="Let the file import this name. Repeatable."),
    click.option("--target-torch", metavar="X.Y", help="Require that this torch release can load the file."),
    click.option(
        "--target-device", type=click.Choice(get_args(Device), case_sensitive=False), help="The host's device."
    ),
    click.option("--target-backend", multiple=True, metavar="NAME", help="A converter that must take it. Repeatable."),
    click.option("--run", is_flag=True, help="Also run the program, without loading it. Implies --deep."),
    click.option("--preset", type=click.Choice(get_args(Preset)), help="Severities for a purpose."),
    click.option("--allow-compiled", is_flag=True, help="Accept AOTInductor code, and check it as data."),
]


def check_options(command: Command) -> Command:
    for flag in reversed(_FLAGS):
        command = flag(command)
    return command
