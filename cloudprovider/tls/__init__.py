"""Mutual TLS: `certificates` loads the files, `pki` issues them, and `checks` examines them."""
