"""The commands and their output: a thin skin on `Drive` and `Memory`.

A command's docstring is its `--help`. Help loads every module here and must stay quick, so the rest of the library,
which brings numpy, is imported inside the functions that use it.
"""
