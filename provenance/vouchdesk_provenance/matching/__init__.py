"""Trace a copy to its signed original, and find what changed."""
