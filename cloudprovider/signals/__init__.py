"""Demand signals: they raise a group's reported minimum before any pod is pending.

Only the `sources` do I/O, and each is imported when a trigger first needs it. `rules` turn their
readings into requests, which `demand` hands to the fleet.
"""
