"""Everything that talks to a node."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from importlib.resources import files
from typing import Any

import requests
from eth_account import Account
from eth_typing import HexStr
from web3 import HTTPProvider, Web3
from web3.exceptions import TransactionNotFound, Web3Exception, Web3RPCError
from web3.logs import DISCARD
from web3.middleware import ExtraDataToPOAMiddleware
from web3.types import Nonce
from web3.utils.address import get_create_address

from vouchdesk.errors import UnavailableError
from vouchdesk_provenance.anchoring.outbox import Job

_FILES = files(__package__)
ABI = json.loads((_FILES / "anchor.abi.json").read_bytes())
_BYTECODE = (_FILES / "anchor.bin").read_text().strip()
_TIMEOUT_SECONDS = 15


@dataclass(frozen=True)
class Mined:
    transaction: str
    succeeded: bool
    block: int
    time: int
    roots: list[tuple[str, int, bytes]]
    """The contract, size and root of each anchor event."""


@contextmanager
def node_failures() -> Iterator[None]:
    try:
        yield
    except requests.RequestException as error:
        # Its own message would show the URL, which often holds an API key.
        message = f"The chain's node does not answer ({type(error).__name__})."
        raise UnavailableError(message, "chain_unavailable") from None
    except (Web3Exception, json.JSONDecodeError) as error:
        raise UnavailableError(f"The chain's node refused: {error}", "chain_unavailable") from None


class Chain:
    def __init__(self, rpc_url: str) -> None:
        provider = HTTPProvider(
            rpc_url, {"timeout": _TIMEOUT_SECONDS}, exception_retry_configuration=None
        )
        provider.global_ccip_read_enabled = False  # no contract may send us to another host
        web3 = Web3(provider)
        web3.middleware_onion.inject(ExtraDataToPOAMiddleware, layer=0)
        self._eth = web3.eth
        self._contract = web3.eth.contract(abi=ABI)
        self.id = self._eth.chain_id

    def nonce(self, address: Any) -> int:
        """Of mined transactions only."""
        return self._eth.get_transaction_count(address)

    def balance(self, address: Any) -> int:
        return self._eth.get_balance(address)

    def last_final_block(self, confirmations: int | None) -> int:
        if confirmations is None:
            return self._eth.get_block("finalized")["number"]
        return self._eth.block_number - confirmations + 1

    def going_rate(self) -> tuple[int, int]:
        """A fee cap that outlasts several full blocks, and a tip."""
        base = self._eth.get_block("latest").get("baseFeePerGas")
        if base is None:
            return self._eth.gas_price, self._eth.gas_price
        tip = max(self._eth.max_priority_fee, 1)
        return 2 * base + tip, tip

    def find(self, transactions: list[str]) -> Mined | None:
        """Whichever of these is in the chain as it now stands."""
        for transaction in transactions:
            with suppress(TransactionNotFound):
                receipt = self._eth.get_transaction_receipt(HexStr(transaction))
                if receipt["blockNumber"] > self._eth.block_number:
                    continue
                block = self._eth.get_block(receipt["blockNumber"])
                if block["hash"] == receipt["blockHash"]:
                    events = self._contract.events.Anchored().process_receipt(receipt, DISCARD)
                    roots = [(e["address"], e["args"]["size"], e["args"]["root"]) for e in events]
                    succeeded = receipt["status"] == 1
                    return Mined(transaction, succeeded, block["number"], block["timestamp"], roots)
        return None

    def sign(self, job: Job, secret: bytes) -> Job:
        """Add a new version of the job's transaction, at its nonce and fees."""
        account = Account.from_key(secret)
        call: Any = {"from": account.address, "data": _BYTECODE}
        if job.size:
            data = self._contract.encode_abi("anchor", [job.size, job.root])
            call |= {"to": job.contract, "data": data}
        else:
            job = replace(job, contract=get_create_address(account.address, Nonce(job.nonce)))
        legacy = "baseFeePerGas" not in self._eth.get_block("latest")
        fees = {"maxFeePerGas": job.fee, "maxPriorityFeePerGas": job.tip}
        call |= {
            "gas": self._eth.estimate_gas(call) * 3 // 2,
            "nonce": job.nonce,
            "chainId": self.id,
        }
        signed = account.sign_transaction(call | ({"gasPrice": job.fee} if legacy else fees))
        hashes = dict.fromkeys([*job.transactions.split(), signed.hash.to_0x_hex()])
        return replace(job, transactions=" ".join(hashes), raw=bytes(signed.raw_transaction))

    def send(self, job: Job) -> None:
        """Sending again is harmless, and is how a node that forgot the transaction relearns it."""
        try:
            self._eth.send_raw_transaction(job.raw)
        except Web3RPCError as error:
            passing = ("already", "known", "nonce too low", "underpriced", "less than block base")
            if not any(words in str(error).lower() for words in passing):
                raise
