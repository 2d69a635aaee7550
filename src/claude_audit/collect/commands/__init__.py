"""What `collect.shell` needs to know in order to follow a command: programs, scripts and task runners."""
