"""A resident's socket, from its making to its removal."""

import json
import logging
import os
import socket
import threading
from collections.abc import Callable
from contextlib import suppress

from notebook_memory.cli.resident import addresses, conditions
from notebook_memory.errors import StorageError
from notebook_memory.store.cache import private_folder

_MAX_CALLERS = 4  # at a time; any more are quicker by themselves
_CHECK_SECONDS = 2.0  # between looks at whether the socket's file is still there
_SILENCE_SECONDS = 30.0  # after which a caller counts as gone

log = logging.getLogger("notebook_memory.resident")


class Listener:
    """Listens for one drive, and calls `answer` with each connection on a thread of its own.

    Each resident has its own socket, so several on one drive need no agreement. It raises no errors: without a socket,
    commands are only slower.
    """

    def __init__(self, drive: str, answer: Callable[[socket.socket], None]) -> None:
        self._drive = drive
        self._answer = answer
        self._places = threading.Semaphore(_MAX_CALLERS)
        self._guard = threading.Lock()
        self._has_stopped = False
        self._has_complained = False
        self._file = ""

    def start(self) -> None:
        """Make the socket, and take calls in the background."""
        threading.Thread(target=self._run, args=(self._listen(),), name="notebook-resident", daemon=True).start()

    def stop(self) -> None:
        """Remove the socket's file, so that no more calls come. It does not wait, and may be called again."""
        with self._guard:
            self._has_stopped = True
            self._remove_file()

    def _remove_file(self) -> None:
        with suppress(OSError):
            os.unlink(self._file)

    def _run(self, listening: socket.socket | None) -> None:
        pause = threading.Event()
        while not self._has_stopped:
            try:
                if listening is not None:
                    self._take_call(listening)
                    continue
                pause.wait(_CHECK_SECONDS)
            except TimeoutError:
                if self._can_be_found():
                    continue
            except (OSError, RuntimeError):  # the system is out of descriptors or threads
                pause.wait(_CHECK_SECONDS)
            if listening is not None:
                listening.close()
            listening = self._listen()
        if listening is not None:
            listening.close()

    def _can_be_found(self) -> bool:
        """The cache may have been deleted, or the drive mounted anew."""
        try:
            has_right_name = os.path.basename(self._file).startswith(addresses.prefix_for(self._drive))
        except OSError:
            return True  # nobody can ask for a drive that is gone
        return has_right_name and os.path.exists(self._file)

    def _listen(self) -> socket.socket | None:
        try:
            name = f"{addresses.prefix_for(self._drive)}{os.urandom(4).hex()}{addresses.SUFFIX}"
        except OSError:
            return None  # the watcher tells of a drive that is gone
        try:
            with self._guard:
                self._remove_file()
                if self._has_stopped:
                    return None
                self._file = os.path.join(private_folder(addresses.sockets_folder()), name)
                return _new_socket(name)
        except (OSError, StorageError) as error:
            if not self._has_complained:
                self._has_complained = True
                log.info(
                    f"{addresses.sockets_folder()}: no socket can be made there ({error}), so other commands are "
                    "slower than they might be; NOTEBOOK_CACHE can name a local folder with a short path"
                )
            return None

    def _take_call(self, listening: socket.socket) -> None:
        connection, _ = listening.accept()
        threading.Thread(target=self._serve, args=(connection,), name="notebook-answer", daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        with connection:
            if self._has_stopped or not self._places.acquire(blocking=False):
                return
            try:
                connection.settimeout(_SILENCE_SECONDS)
                connection.sendall(json.dumps({"installation": conditions.installation()}).encode() + b"\n")
                self._answer(connection)
            except Exception as error:  # the caller does the work again, and meets any real error for itself
                log.debug("left a command to its caller: %s", type(error).__name__)
            finally:
                self._places.release()


def _new_socket(name: str) -> socket.socket:
    with addresses.SocketsFolder() as folder:
        _remove_stale_sockets(folder)
        # Under its real name it must never refuse a call, or another resident would take it for stale.
        draft = folder.address(name.removesuffix(addresses.SUFFIX))
        listening = socket.socket(socket.AF_UNIX)
        try:
            listening.bind(draft)
            os.chmod(draft, 0o600)
            listening.listen()
            os.rename(draft, folder.address(name))
        except OSError:
            listening.close()
            with suppress(OSError):
                os.unlink(draft)
            raise
    listening.settimeout(_CHECK_SECONDS)
    return listening


def _remove_stale_sockets(folder: addresses.SocketsFolder) -> None:
    """Those of residents that were killed."""
    for name in folder.names():
        with socket.socket(socket.AF_UNIX) as probe, suppress(OSError):
            probe.setblocking(False)
            try:
                probe.connect(folder.address(name))
            except ConnectionRefusedError:
                os.unlink(folder.address(name))
