"""A question to ranked, verified hits; context within a budget; everything else that only reads."""
