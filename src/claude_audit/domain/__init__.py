"""The types of facts, spend and findings. Nothing here reads a file or prints."""
