"""The pipeline: gather the inputs, run the checkers, and rank what they find."""
