"""The commands and their output: a thin skin on `Drive` and `Memory`."""
