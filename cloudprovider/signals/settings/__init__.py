"""The schema of a group's `signals`. Checking it opens no file and no connection."""
