"""Verify what a ledger says, with no server: entries, checkpoints, proofs and receipts."""
