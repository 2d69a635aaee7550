"""Reads what git keeps: the index, ignore rules and objects."""
