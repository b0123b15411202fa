"""Replaces nodes: new ones first, and then the autoscaler drains the old.

scope      the nodes and groups that share one budget, and the floors that they must keep
reasons    which nodes are due, and why
landing    whether a node's pods will surely find room elsewhere
targets    the groups that could get the new nodes
moves      what to buy for nodes that have to go
savings    which nodes other machines would beat, and those machines
choice     the next nodes to replace
orders     has the autoscaler buy them
executor   carries one replacement through, or undoes it
setbacks   what is not to be tried again yet
stage      puts those in order
"""
