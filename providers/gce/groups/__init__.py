"""What is known of each managed MIG, and the background reads that keep it current.

group       owns one MIG's state, and publishes it to the fleet
ledger      part of that state: the MIG as last read, plus our changes that do not show yet
discovery   lists MIGs, and decides which are groups
refresher   reads each group's members and instance template when they are due
"""
