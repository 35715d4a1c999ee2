"""Getting, checking and running the models."""
