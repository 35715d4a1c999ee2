"""Coverage-guided fuzzing of the parsers that the project wrote. Only `__main__.py` needs atheris."""
