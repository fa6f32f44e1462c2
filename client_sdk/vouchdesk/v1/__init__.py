"""Stubs generated from proto/vouchdesk/v1 by `make proto`."""
