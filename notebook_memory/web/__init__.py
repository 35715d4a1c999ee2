"""The web page: a thin adapter over `Memory`."""
