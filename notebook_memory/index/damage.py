"""Damage to an index. It is raised only where the index's files are read, and `reading/healing.py` mends it."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from notebook_memory.errors import StorageError
from notebook_memory.store.files import refuse_if_exhausted, storage_errors

# What json, zlib, numpy and tantivy raise for bytes that are not what was written.
BAD_BYTES = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError, zlib.error)


class DamagedIndex(StorageError):
    """Files of an index are missing, changed, or from another version of the program.

    Attributes:
        place: The index's folder, or a path inside it.
    """

    place: str = ""


def damage_in(place: str, cause: str) -> DamagedIndex:
    """The error to raise for damage in this folder or file of an index."""
    error = DamagedIndex(f"{place}: the index is damaged ({cause}); it is safe to delete, and is then built again")
    error.place = place
    return error


@contextmanager
def reading_index(place: str) -> Iterator[None]:
    """Turn a failure to read or decode the index's files into DamagedIndex. Put nothing else inside it."""
    try:
        yield
    except OSError as error:
        refuse_if_exhausted(place, error)
        raise damage_in(place, error.strerror or "it cannot be read") from error
    except BAD_BYTES as error:
        raise damage_in(place, type(error).__name__) from error
    except BaseException as error:
        if type(error).__name__ == "PanicException":  # tantivy reports some damage so, and that is no Exception
            raise damage_in(place, "tantivy cannot read it") from error
        raise


@contextmanager
def writing_index(place: str) -> Iterator[None]:
    """Files that vanish under a write are damage. A full or closed disk is a StorageError, and nothing is rebuilt."""
    with storage_errors(place):
        try:
            yield
        except (FileNotFoundError, NotADirectoryError) as error:
            raise damage_in(place, "a part of it is gone") from error
