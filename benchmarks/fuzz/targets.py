"""The targets by their names."""

from benchmarks.fuzz import blocks, dates, headers, packs, records, stamps, transcripts

TARGETS = {
    "yaml": headers.YAML,
    "toml": headers.TOML,
    "blocks": blocks.TARGET,
    "stamps": stamps.TARGET,
    "dates": dates.TARGET,
    "records": records.TARGET,
    "packs": packs.TARGET,
    "transcripts": transcripts.TARGET,
}
