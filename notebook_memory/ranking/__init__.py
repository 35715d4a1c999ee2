"""A question and its candidates to scores, an order and a confidence. Nothing here reads a note or an index."""
