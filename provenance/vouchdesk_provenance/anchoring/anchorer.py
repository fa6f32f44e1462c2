"""Move the outbox forward one step. Any step may be the last before a crash."""

import time
from contextlib import suppress
from dataclasses import replace

from cryptography.hazmat.primitives.asymmetric import ec
from eth_account import Account

from vouchdesk.errors import RefusedError, SettingsError
from vouchdesk_provenance.anchoring import outbox
from vouchdesk_provenance.anchoring.chain import Chain, node_failures
from vouchdesk_provenance.anchoring.outbox import Job
from vouchdesk_provenance.anchoring.policy import AnchorPolicy
from vouchdesk_provenance.keys import ELLIPTIC
from vouchdesk_provenance.registry import Registry

_BUMP = 1.25  # nodes want at least a tenth more before they replace a transaction


class Anchorer:
    def __init__(self, registry: Registry, policy: AnchorPolicy) -> None:
        if not policy.rpc_url:
            raise SettingsError("Anchoring is off. Set VOUCHDESK_ANCHOR__RPC_URL to turn it on.")
        self._url, self._policy, self._registry = policy.rpc_url, policy, registry
        self._jobs: list[Job] = []

    @property
    def address(self) -> str:
        """The account that pays. It is created on first use."""
        return str(Account.from_key(self._secret()).address)

    def step(self, now: bool = False) -> list[Job]:
        """`now` ignores the interval. Returns the jobs that are not final, and the newest."""
        with node_failures(), suppress(outbox.Overtaken):
            chain = Chain(self._url)
            with self._registry.ledger.reading() as log:
                head = log.checkpoint
                self._jobs = outbox.jobs(log.connection, chain.id)
            # In nonce order: a job waits for those before it, as the chain would make it.
            if (
                not all(self._advance(chain, job) for job in self._jobs if not job.final)
                or not head
            ):
                return self._jobs
            last = self._jobs[-1] if self._jobs else None
            if last is None:
                self._submit(chain, Job(chain.id, 0, b"", ""))
            elif head.size > last.size and (now or not last.size or self._is_due(last)):
                self._submit(chain, Job(chain.id, head.size, head.root, last.contract))
        return self._jobs

    def audit(self) -> list[str]:
        """Ask the chain about every anchor that the ledger calls final."""
        with node_failures():
            chain = Chain(self._url)
            with self._registry.ledger.database.reading() as connection:
                jobs = outbox.jobs(connection, chain.id, everything=True)
            problems = []
            for job in (job for job in jobs if job.final and job.size):
                mined = chain.find(job.transactions.split()[-1:])
                claimed = (job.block, job.block_time, [(job.contract, job.size, job.root)])
                if not mined or (mined.block, mined.time, mined.roots) != claimed:
                    problems.append(f"The anchor of entry {job.size - 1} is not on the chain.")
            return problems

    def _advance(self, chain: Chain, job: Job) -> bool:
        """Whether the job is in a block."""
        # In this order, so that a block between the two cannot pass for someone else's spending.
        spent = chain.nonce(self.address) > job.nonce
        mined = chain.find(job.transactions.split())
        if mined and mined.succeeded and (mined.roots or not job.size):
            others = [other for other in job.transactions.split() if other != mined.transaction]
            final = mined.block <= chain.last_final_block(self._policy.confirmations)
            settled = replace(job, block=mined.block, block_time=mined.time, final=final)
            self._save(replace(settled, transactions=" ".join([*others, mined.transaction])))
            return True
        job = replace(job, block=None, block_time=None)  # a reorganisation may have undone it
        if spent:
            self._submit(chain, replace(job, transactions=""))
        elif time.time() - job.sent_at >= self._policy.stuck_seconds:
            self._submit(chain, job)
        else:
            self._save(job)
            chain.send(job)
        return False

    def _submit(self, chain: Chain, job: Job) -> None:
        if not chain.balance(self.address):
            raise RefusedError(
                f"The anchoring account {self.address} has no funds on chain {chain.id}.",
                "unfunded",
            )
        fee, tip = chain.going_rate()
        if job.transactions:
            fee, tip = max(fee, int(job.fee * _BUMP) + 1), max(tip, int(job.tip * _BUMP) + 1)
        fee = min(fee, int(self._policy.max_fee_gwei * 1e9))
        if not job.transactions or fee > job.fee:
            priced = replace(job, nonce=chain.nonce(self.address), fee=fee, tip=min(tip, fee))
            job = chain.sign(replace(priced, contract=self._contract(job)), self._secret())
        self._save(replace(job, sent_at=time.time()))
        chain.send(job)

    def _contract(self, job: Job) -> str:
        """A deployment that had to be sent again, at another nonce, has another address."""
        return next((earlier.contract for earlier in self._jobs if not earlier.size), job.contract)

    def _is_due(self, last: Job) -> bool:
        return time.time() - last.sent_at >= self._policy.interval_seconds

    def _save(self, job: Job) -> None:
        if job not in self._jobs:
            self._jobs = outbox.save(self._registry.ledger.database, job, self._jobs)

    def _secret(self) -> bytes:
        key = self._registry.keyring.obtain(
            "anchor", ELLIPTIC, lambda: ec.generate_private_key(ec.SECP256K1())
        )
        return key.private_numbers().private_value.to_bytes(32)
