"""Mutual TLS: `certificates` loads the files, `pki` issues them, and `checks` examines them."""

from cloudprovider.tls.certificates import Identity, TlsFiles, load_identity

__all__ = ["Identity", "TlsFiles", "load_identity"]
