"""One notebook's derived state: segments, their manifest and packs. `index.py` keeps it in step with the files."""
