"""Whether a later statement replaces an earlier one, where no writer has said so. `judging.py` is the way in."""
