"""Changing a MIG's size without losing a VM or doing anything twice.

The `sender` reads the MIG, asks the `guards`, and sends one change. `operations` sees it through.
"""
