"""Text to note and back. No I/O."""
