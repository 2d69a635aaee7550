"""Breaks the code on purpose, one change at a time, and sees whether a test notices."""
