"""Treats several groups as one: a shared budget, the best of them first, and a way back to it.

    pool        the settings of one pool, and the room that its max leaves
    backoffs    remembers which groups have just failed to get a machine
    unmet       notices a floor that the autoscaler does not meet
    placement   shares a floor out among a pool's groups
    ranking     answers the autoscaler's expander
    moves       chooses nodes that would be better off in another group
    move_back   carries one such move out
    controller  hands the fleet the result of all those, as bounds and options
    admission   checks each change against its pool before the provider hears of it

The autoscaler still does all the growing and draining. This package only changes what it is told.
"""
