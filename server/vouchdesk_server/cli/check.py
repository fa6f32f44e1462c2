"""vouchdesk check"""

from typing import Annotated

import typer

from vouchdesk_server.cli import options


def check(
    paths: options.Paths,
    json: options.Json = False,
    server: options.Server = None,
    timeout: Annotated[
        float | None, typer.Option(min=0, help="Seconds to allow for each file.")
    ] = None,
    pack: options.Pack = None,
) -> None:
    """Judge pictures and clips.

    Exits with 1 if a file is likely fake, and with 2 if one could not be checked.
    """
    from vouchdesk_server.cli.backend import open_backend
    from vouchdesk_server.cli.batch import run_batch
    from vouchdesk_server.cli.render import render_check

    backend = open_backend(server, timeout, pack)
    raise typer.Exit(
        run_batch(paths, backend.check, render_check, lambda r: r.verdict == "likely_fake", json)
    )
