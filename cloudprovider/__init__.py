"""Everything a cluster-autoscaler provider needs that is the same on every cloud."""
