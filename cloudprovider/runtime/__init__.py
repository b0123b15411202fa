"""Basics that any folder may use: the clock, background threads, and bounds on outside calls."""
