"""The worker process, the jobs that it runs, and the child processes that isolate faults."""
