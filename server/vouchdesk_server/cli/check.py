"""vouchdesk check"""

from typing import Any

import typer

from vouchdesk_server.cli import options


def check(
    paths: options.Paths,
    json: options.Json = False,
    server: options.Server = None,
    explain: options.Explain = None,
    timeout: options.Timeout = None,
    pack: options.Pack = None,
) -> None:
    """Judge pictures and clips.

    Exits with 1 if a file is likely fake, and with 2 if one could not be checked.
    """
    from vouchdesk_server.cli.backend import open_backend
    from vouchdesk_server.cli.batch import run_batch
    from vouchdesk_server.cli.files import save_explanation
    from vouchdesk_server.cli.render import render_check

    backend = open_backend(server, timeout, pack, judging=True)

    def call(path: str, on_progress: Any) -> object:
        result = backend.check(path, explain=bool(explain), on_progress=on_progress)
        return save_explanation(result, explain)

    raise typer.Exit(
        run_batch(paths, call, render_check, lambda r: r.verdict == "likely_fake", json)
    )
