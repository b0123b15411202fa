"""Changing a MIG's size without losing a VM or doing anything twice.

`members` reads Compute Engine's states, `ledger` remembers changes until reads show them, `plans`
decides what may be sent, `scaler` sends it, and `follower` sees it through. Only the last two
do I/O.
"""
