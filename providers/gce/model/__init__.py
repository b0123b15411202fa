"""Compute Engine as plain values: names, resources, machine types and member states. No I/O."""
