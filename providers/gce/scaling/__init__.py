"""Changing a MIG's size without losing a VM or doing anything twice.

scaler      carries out an increase or a decrease
guards      decide what may be sent, from a ledger that has just been read. No I/O
deletions   batches the deletions that arrive together
sender      reads a MIG and sends it one change, one caller at a time
operations  polls each accepted change, and tries failed deletions again
    foreign_deletions  logs the failed deletions that others sent
"""
