"""Talks to the Kubernetes API. Importing `client` loads lightkube, so do it only when needed."""
