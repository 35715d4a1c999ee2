"""Sync, the watch loop, the schedule, status and doctor."""
