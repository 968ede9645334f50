"""What the tools share. The tools import these modules when called, to keep start-up quick."""
