"""The real command line and server, each in a process of its own."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass

COMMAND = [sys.executable, "-m", "vouchdesk_server"]


def run(*arguments, env=None, **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ | (env or {}),
        timeout=300,
        **options,
    )


def json_lines(finished):
    return [json.loads(line) for line in finished.stdout.splitlines()]


@dataclass
class Server:
    address: str
    process: subprocess.Popen


@contextmanager
def serving(*arguments, port=0, env=None):
    command = [*COMMAND, "serve", "--grpc-port", str(port), *map(str, arguments)]
    environment = os.environ | (env or {})
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            yield Server(process.stdout.readline().split()[-1], process)
        finally:
            process.kill()
