"""Puts the planner to work, and holds the autoscaler's calls against its limits.

controller  the one caller of `plan`
admission   checks each change against the limits that its group shares with others
ranking     answers the autoscaler's expander
"""
