"""One notebook's files: safe paths, scans, change events, the lock, commits and history."""
