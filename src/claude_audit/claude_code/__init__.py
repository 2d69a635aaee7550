"""What is true of Claude Code, as data where it can be. Following a release starts here."""
