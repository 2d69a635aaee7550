"""Session logs: finding them, and reducing each to compact rows."""
