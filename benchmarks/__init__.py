"""Measurements of recall, consolidation, speed and faults. `docs/benchmarks.md` has the method and the figures."""
