"""Content Credentials (C2PA) and other declarations of AI use."""
