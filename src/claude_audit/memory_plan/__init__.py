"""Works out which sections of the memory files need not load at start, and where they can go."""
