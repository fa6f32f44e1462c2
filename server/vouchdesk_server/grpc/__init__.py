"""The gRPC shell over the core service."""
