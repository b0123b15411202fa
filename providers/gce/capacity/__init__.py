"""What can be had before it is asked for: quotas, reservations, and how spot VMs fare.

`readings` and `preemptions` read Compute Engine in the background. `needs` and `matching` say what
a VM takes, `accounts` sets that against the readings, and `headroom` works out a group's room.
`tracker` ties these together and tells each group. All of it is optional: with no reading, a group
has no limit but its own.
"""
