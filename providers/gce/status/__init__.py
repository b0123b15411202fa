"""What the provider reports of itself: its snapshot, its metrics, and the findings of `check`."""
