"""Publish checkpoints on an EVM chain, one transaction for each."""
