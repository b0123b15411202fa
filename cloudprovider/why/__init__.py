"""Answers `migscaler why`, from the status document and a few Kubernetes objects. No I/O.

It explains what migscaler knows, and names what it does not judge.
"""
