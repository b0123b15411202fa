"""Runs the planner, and holds the autoscaler's changes and choices against its plan."""
