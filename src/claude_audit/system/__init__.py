"""The only access to the machine: files, git revisions and two programs."""
