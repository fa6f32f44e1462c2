"""An append-only RFC 6962 Merkle log in SQLite or PostgreSQL."""
