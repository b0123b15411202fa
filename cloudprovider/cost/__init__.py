"""What the fleet costs: the dollars spent so far, and the figures of `migscaler cost`."""
