"""The front process, which serves gRPC. Everything in this folder runs there."""
