format: 1
shared:
  shared: {read: ["*"], write: [alice, bob]}
consolidation: {at: "03:00", stale_after_days: 30}
