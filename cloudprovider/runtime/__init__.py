"""The clock and the background threads, which are injected so that tests can replace them."""
