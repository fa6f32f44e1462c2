"""The `vouchdesk` command. Commands import what they need late, so that help is instant."""

import io
import sys
from collections.abc import Callable, Sequence
from typing import Annotated

import typer

from vouchdesk_server.cli import (
    accounts,
    auditing,
    check,
    coordinator,
    decisions,
    evaluate,
    keys,
    ledger,
    models,
    monitor,
    publisher,
    scan,
    serve,
    signing,
    site,
    train,
    watch,
    webhooks,
)
from vouchdesk_server.cli.failures import explained

typer.core.HAS_RICH = False  # or Typer 0.20 puts a backslash before each bracket of plain help


def _group(
    commands: Sequence[Callable[..., None]], about: str | None = None, extra: str | None = None
) -> typer.Typer:
    group = typer.Typer(
        help=about,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for command in commands:
        group.command(command.__name__.strip("_").replace("_", "-"))(explained(command, extra))
    return group


app = _group(
    [
        check.check,
        scan.scan,
        serve.serve,
        watch.watch,
        signing.sign,
        signing.verify,
        signing.revoke,
        train.train,
        evaluate.evaluate,
        auditing.audit_log,
    ]
)
app.add_typer(_group(accounts.COMMANDS, "Manage who logs in to the desk."), name="accounts")
app.add_typer(_group(keys.COMMANDS, "Create, rotate and revoke API keys."), name="keys")
app.add_typer(_group(webhooks.COMMANDS, "Inspect, test and retry webhooks."), name="webhooks")
app.add_typer(
    _group(publisher.COMMANDS, "Manage this desk's keys and whom it trusts."), name="publisher"
)
app.add_typer(
    _group(ledger.COMMANDS, "Inspect, audit, back up and anchor the ledger."), name="ledger"
)
app.add_typer(
    _group(monitor.COMMANDS, "See staleness, weak spots, spread and topics."), name="monitor"
)
app.add_typer(_group(models.COMMANDS, "Compare, activate and roll back packs."), name="models")
app.add_typer(
    _group(decisions.COMMANDS, "Keep editors' decisions as training data."), name="decisions"
)
app.add_typer(
    _group(
        coordinator.COMMANDS + site.COMMANDS, "Train with partners, sharing no media.", "federated"
    ),
    name="federate",
)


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
    """Tell whether a picture, clip or recording can be published."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name must not stop a batch
