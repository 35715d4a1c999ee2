# Each top-level folder of this drive is one owner's notebook, made by that owner's first write.
format: 1

# Notebooks that several owners use. Whoever may write may read; "*" is everyone.
# shared:
#   team: {read: ["*"], write: [alice, bob]}

consolidation:
  nightly: true
  digest: true
  at: "03:00"
  stale_after_days: 30
