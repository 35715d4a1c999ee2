"""An intent to a commit: remember, edit, review, forget, undo."""
