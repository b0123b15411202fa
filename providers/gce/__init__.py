"""Compute Engine managed instance groups (MIGs) as node groups."""
