"""What to index next, who waits for it, and the worker: the only writer of tracks."""
