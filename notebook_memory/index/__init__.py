"""One notebook's derived state: model, BM25, vectors, manifest and packs."""
