"""The `vouchdesk` command. Commands import what they need late, so that help is instant."""

from collections.abc import Callable
from typing import Annotated

import typer

from vouchdesk_server.cli import check, evaluate, serve, train
from vouchdesk_server.cli.failures import explained

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_COMMANDS: list[Callable[..., None]] = [check.check, serve.serve, train.train, evaluate.evaluate]
for command in _COMMANDS:
    app.command()(explained(command))


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("vouchdesk"))
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Tell whether a picture or clip can be published."""
