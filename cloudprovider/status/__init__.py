"""What an operator sees: the status snapshot, findings, the log, metrics and the HTTP port."""
