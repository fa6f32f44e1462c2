"""Sign a picture, anchor it on a throw-away chain, and verify it. Run `make try-anchoring`."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from PIL import Image
from web3 import HTTPProvider


class LocalChain:
    """Foundry's anvil, on a free loopback port."""

    def __init__(self, *options: object) -> None:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self._port = listener.getsockname()[1]
        self._options = [*map(str, options), "--port", str(self._port), "--quiet"]
        self.url = f"http://127.0.0.1:{self._port}"

    @staticmethod
    def program() -> str | None:
        installed = Path(__file__).parents[1].glob("build/anvil/node_modules/*/anvil-*/bin/anvil")
        return next(map(str, installed), shutil.which("anvil"))

    def start(self) -> None:
        self._process = subprocess.Popen([self.program() or "anvil", *self._options])
        while self._process.poll() is None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self._port)):
                return
            time.sleep(0.02)
        raise RuntimeError("anvil did not start")

    def stop(self) -> None:
        self._process.terminate()
        self._process.wait()

    def call(self, method: Any, *parameters: object) -> Any:
        return HTTPProvider(self.url).make_request(method, parameters)["result"]

    def fund(self, address: str) -> None:
        self.call("anvil_setBalance", address, hex(10**18))

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, LocalChain("--block-time", 0.5) as chain:
        # The reader's own settings are left out, so that no real ledger is touched.
        env = {name: v for name, v in os.environ.items() if not name.startswith("VOUCHDESK_")} | {
            "VOUCHDESK_HOME": f"{folder}/home",
            "VOUCHDESK_ANCHOR__RPC_URL": chain.url,
            "VOUCHDESK_ANCHOR__CONFIRMATIONS": "3",
        }

        def vouchdesk(*arguments: str) -> str:
            command = [sys.executable, "-m", "vouchdesk_server", *arguments]
            output = subprocess.check_output(command, cwd=folder, env=env, text=True)
            print("$ vouchdesk", *arguments, f"\n{output}", flush=True)
            return output.strip()

        Image.radial_gradient("L").save(f"{folder}/picture.png")
        vouchdesk("sign", "picture.png")
        chain.fund(vouchdesk("ledger", "account"))
        vouchdesk("ledger", "anchor", "--wait")
        vouchdesk("verify", "picture.png")
        vouchdesk("ledger", "audit")


if __name__ == "__main__":
    main()
