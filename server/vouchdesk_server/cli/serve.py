"""vouchdesk serve"""

from typing import Annotated

import typer

from vouchdesk_server.cli import options


def serve(
    grpc_port: Annotated[
        int | None, typer.Option(help="50051 by default; 0 picks a free port.")
    ] = None,
    host: Annotated[str | None, typer.Option(help="127.0.0.1 by default.")] = None,
    workers: Annotated[
        int | None, typer.Option(help="Files checked at once; one a core by default.")
    ] = None,
    queue_size: Annotated[
        int | None, typer.Option(help="Files that may wait; 32 by default.")
    ] = None,
    pack: options.Pack = None,
) -> None:
    """Run the gRPC server until it is interrupted."""
    import asyncio
    import logging

    from vouchdesk_server.grpc import server
    from vouchdesk_server.settings import load_settings

    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    settings = load_settings(
        grpc_port=grpc_port, host=host, workers=workers, queue_size=queue_size, pack=pack
    )
    asyncio.run(
        server.serve(settings, lambda at: print(f"Vouchdesk is serving gRPC on {at}", flush=True))
    )
