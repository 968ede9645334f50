"""Child processes, tasks that outlast a call, and the log."""
