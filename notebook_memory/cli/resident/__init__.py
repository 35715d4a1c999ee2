"""Let a running `watch`, `mcp` or `serve`, the resident, answer the reading commands of other processes.

The resident runs the very same command, and declines whatever might come out otherwise than in the caller's process,
which includes every error. The caller then does the work itself. The modules that a caller uses (`asking.py`,
`addresses.py`, `conditions.py` and `connection.py`) import next to nothing, since that is the time that they save.
"""
