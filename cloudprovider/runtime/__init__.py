"""Basics that any folder may use: the clock, background threads, and reading HTTP replies."""
