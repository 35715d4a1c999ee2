"""Every refusal. A message names the file, the cause and the next step."""


class NotebookError(Exception):
    """The base of every refusal. Catch it to handle them all.

    The message is for people, and may be reworded. Programs should go by the class or by `code`.

    Attributes:
        code: A stable name for the kind of refusal. It is "error" here, and each subclass has its own.
    """

    code = "error"


class InvalidInput(NotebookError, ValueError):
    """Raised when an argument or a file's content cannot be used, such as a bad date or bytes that are not text.

    Its `code` is "invalid_input". It is also a `ValueError`, and catching it catches `InvalidPath` and `TooLarge`.
    """

    code = "invalid_input"


class InvalidPath(InvalidInput):
    """Raised when a path cannot name a note inside the notebook.

    For example, it holds "..", starts with "/", goes through a link, is ignored, or is not a Markdown file's.
    Its `code` is "invalid_path".
    """

    code = "invalid_path"


class TooLarge(InvalidInput):
    """Raised when a note, header, question or imported file is past a limit, such as 4 MiB for a note.

    Its `code` is "too_large".
    """

    code = "too_large"


class NotFound(NotebookError, LookupError):
    """Raised when there is no such note, version, run or review item, or the text to edit is not in the note.

    A note that the caller may not see counts as missing. Its `code` is "not_found". It is also a `LookupError`.
    """

    code = "not_found"


class AccessDenied(NotebookError):
    """Raised when the caller may not do this.

    For example, the notebook is closed or read-only to them, or they write a note that names another owner.
    Its `code` is "access_denied".
    """

    code = "access_denied"


class Conflict(NotebookError):
    """Raised when a note is not at the version that a change was made for, or its path or key is already taken.

    Read the note again and repeat the change, or choose another path or key. Its `code` is "conflict".
    """

    code = "conflict"


class SecretRefused(NotebookError):
    """Raised when text to be stored holds a credential, such as an API key or a password. That text is not stored.

    Store where the secret is kept instead, or seal the note. Its `code` is "secret".
    """

    code = "secret"


class WriteRefused(NotebookError):
    """Raised when the application's `before_write` hook refuses a note, by returning False or a reason.

    The note is not written, and the message gives the reason. Its `code` is "write_refused".
    """

    code = "write_refused"


class SettingsError(NotebookError):
    """Raised when `drive.yaml` or `notebook.yaml` cannot be used.

    The file is unreadable, holds a bad value or is of a newer format, or it lists no usable key to seal a note with.
    Its `code` is "settings".
    """

    code = "settings"


class DriveUnavailable(NotebookError):
    """Raised when the drive's folder does not exist, or has lost its own files and so looks unmounted.

    Check the path, or mount the drive again. Its `code` is "drive_unavailable".
    """

    code = "drive_unavailable"


class StorageError(NotebookError):
    """Raised when the disk refuses: it is full, read-only, locked for too long, or damaged.

    It also reports a worker or scheduler that fails during work on many notebooks. Its `code` is "storage".
    """

    code = "storage"


class ModelUnavailable(NotebookError):
    """Raised when a model cannot be found, downloaded or read.

    A search does not raise it, but goes on by keywords and gives a notice. Its `code` is "model_unavailable".
    """

    code = "model_unavailable"


class MissingExtra(NotebookError, ImportError):
    """Raised when a feature needs an optional dependency that is not installed.

    The message gives the command that installs it. Its `code` is "missing_extra". It is also an `ImportError`.
    """

    code = "missing_extra"

    @classmethod
    def named(cls, extra: str) -> "MissingExtra":
        """Return the error that tells a user how to install the extra of this name, such as "mcp"."""
        return cls(f'this needs the "{extra}" extra; in a checkout of Notebook Memory, run: pip install ".[{extra}]"')


class LeftToCaller(Exception):
    """Raised inside a process that answers for another, where that one must do the work. It is no refusal."""
