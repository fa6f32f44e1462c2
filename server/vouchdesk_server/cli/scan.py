"""vouchdesk scan"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Exit, Option

from vouchdesk_server.cli import options
from vouchdesk_server.cli.auditing import user
from vouchdesk_server.cli.failures import FAILED


def scan(
    source: Annotated[str, Argument(metavar="FOLDER|s3://BUCKET/FOLDER", help="The archive.")],
    out: Annotated[Path, Option(metavar="FILE", help="The table: .csv or .parquet.")] = Path(
        "scan.csv"
    ),
    sign: Annotated[bool, Option("--sign", help="Also sign what is not likely fake.")] = False,
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Ray cluster: HOST:PORT or auto.")
    ] = None,
    workers: Annotated[int | None, Option(help="Local processes; one a core by default.")] = None,
    json: options.Json = False,
    timeout: options.Timeout = None,
    pack: options.Pack = None,
) -> None:
    """Check a whole archive into a table. If it is interrupted, run it again to go on.

    Exits with 1 if a file is likely fake, and with 2 if one could not be checked.
    """
    from collections import Counter
    from functools import partial
    from json import dumps

    from rich import progress
    from rich.console import Console

    from vouchdesk_models.pack import SHIPPED
    from vouchdesk_server.cli.render import printable
    from vouchdesk_server.scan import local, scanning, table
    from vouchdesk_server.scan.archive import archive_at
    from vouchdesk_server.scan.scanner import Plan
    from vouchdesk_server.settings import load_settings

    engine: scanning.Engine = local.on_this_machine
    if ray and workers:
        raise BadParameter("Ray decides that, by its nodes' CPUs.", param_hint="--workers")
    if ray:
        from vouchdesk_server.scan.cluster import on_a_cluster

        engine = partial(on_a_cluster, ray)
    settings = load_settings(pack=pack, workers=workers)
    chosen = settings.open_pack().verified()
    folder = None if chosen.folder == SHIPPED else chosen.folder.resolve()
    signer = user() if sign else None
    plan = Plan(archive_at(source), settings, folder, chosen.sha256, signer, timeout)
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    columns = (*progress.Progress.get_default_columns(), progress.MofNCompleteColumn())
    bar = progress.Progress(
        *columns,
        console=console,
        transient=True,
        disable=not console.is_terminal,
        redirect_stdout=False,
    )
    task, counts = bar.add_task("Listing", total=None), Counter[str]()

    def on_progress(done: int, total: int) -> None:
        if bar.tasks[task].total is None:
            bar.reset(task, description="Scanning", total=total, completed=done)
            if done:
                console.print(f"Going on: {done:,} of {total:,} files are done.")
        bar.update(task, completed=done)

    def on_written(row: dict[str, Any]) -> None:
        fake = row.get("verdict") == "likely_fake"
        counts.update(files=1, fake=fake, failed="verdict" not in row, signed=row["signed"])
        if json:
            print(dumps(table.cells_of(row)))

    with bar:
        scanning.scan(plan, out, engine, on_progress, on_written)
    said = "{files:,} files: {fake:,} likely fake, {failed:,} failed" + ", {signed:,} signed" * sign
    console.print(f"{said.format_map(counts)}. The table is {printable(str(out))}.")
    raise Exit(FAILED if counts["failed"] else int(counts["fake"] > 0))
