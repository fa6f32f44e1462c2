"""Signed records, the ledger, anchoring, Content Credentials and the tracing of copies."""
