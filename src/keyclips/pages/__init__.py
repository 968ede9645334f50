"""What the timeline page shows beside a result: gathered into a file, or read piece by piece."""
