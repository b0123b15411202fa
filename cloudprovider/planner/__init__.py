"""Decides what the autoscaler is told. It does no I/O, takes no lock and reads no clock.

    facts       what is known: of the cloud, the cluster, the signals and the configuration
    health      which of a group's machines are usable
    prospects   whether a group can grow, by how much, at what price, and if not, why
    limits      from floors and ceilings to a minimum and a maximum, with their reasons
    groups      one group's plan
    room        what a pool's limits leave
    budgets     that room, as the groups' maximums
    floors      a pool's min, and the signals' requests
    unmet       floors that are not met, and groups that have stalled
    replacing   replaces nodes that are outdated, old, too dear or asked for
    trials      has one VM bought, to learn a group's node
    machines    chooses machines for the waiting pods
    preview     the VMs that would go, but for the dry run
    plan        puts those in order
    packing     the cheapest machines for some pods

The autoscaler does all the growing and draining. Each change is checked again before it is sent.
"""
