"""Every refusal. A message names the file, the cause and the next step."""


class NotebookError(Exception):
    """Base of every refusal. `code` is stable, for programs; the message is for people."""

    code = "error"


class InvalidInput(NotebookError, ValueError):
    """An argument or a file's content cannot be used."""

    code = "invalid_input"


class InvalidPath(InvalidInput):
    """The path does not name a note inside the notebook."""

    code = "invalid_path"


class TooLarge(InvalidInput):
    """The input is past a stated limit."""

    code = "too_large"


class NotFound(NotebookError, LookupError):
    """No such note, version, run or review item, as far as the caller may know."""

    code = "not_found"


class AccessDenied(NotebookError):
    """The caller may not do this."""

    code = "access_denied"


class Conflict(NotebookError):
    """The note is not at the version that the change was made for."""

    code = "conflict"


class SecretRefused(NotebookError):
    """The text holds a credential."""

    code = "secret"


class WriteRefused(NotebookError):
    """The application's `before_write` hook said no."""

    code = "write_refused"


class SettingsError(NotebookError):
    """`drive.yaml` or `notebook.yaml` cannot be used."""

    code = "settings"


class DriveUnavailable(NotebookError):
    """The drive is missing or looks unmounted."""

    code = "drive_unavailable"


class StorageError(NotebookError):
    """The disk refused: full, read-only, locked for too long, or damaged."""

    code = "storage"


class ModelUnavailable(NotebookError):
    """A model could not be loaded."""

    code = "model_unavailable"


class MissingExtra(NotebookError, ImportError):
    """An optional dependency is not installed."""

    code = "missing_extra"

    @classmethod
    def named(cls, extra: str) -> "MissingExtra":
        return cls(f'this needs the "{extra}" extra; in a checkout of Notebook Memory, run: pip install ".[{extra}]"')
