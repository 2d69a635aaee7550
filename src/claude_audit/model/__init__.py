"""Typed, frozen facts and findings. Nothing here reads a file or prints."""
