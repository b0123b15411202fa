"""What is known of each managed MIG, and the background reads that keep it current.

Each `group` owns one MIG's state. `discovery` and `refresher` read for it.
"""
