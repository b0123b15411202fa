"""Chooses the machines for the waiting pods, in pools that have `machines`.

nodes       predicts a copy's node from its relatives' real ones
options     the groups that could grow or be made, in tiers of preference
scheduler   where Kubernetes would put the pods
batches     the cheapest purchase, as that scheduler will use it
orders      from the pods and the options to a list of orders
waiting     which pods and machines those must allow for
pacing      which orders must wait for earlier ones
offers      leads the autoscaler through the orders
listing     which made groups it is told of, and which may be removed
stage       puts those in order
"""
