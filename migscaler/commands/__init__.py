"""One module for each command. `cli` imports each only when it is run, to start quickly."""
