"""Changing a MIG's size without losing a VM or doing anything twice.

guards      decide what may be sent, from a ledger that has just been read. No I/O
deletions   batches the deletions that arrive together
sender      reads a MIG and sends it one change, one caller at a time
operations  polls each accepted change, and tries failed deletions again
pools       reads a pool's groups afresh
"""
