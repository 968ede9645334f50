"""`keyclips eval`: the paper's three benchmarks, from local copies."""
