"""The core service, its verdict policy, and the shells around it."""
