"""One module per format, and one per command that is not the audit. They return text."""
