"""What actions did lately: for the next page to say, and so that a form which is sent twice acts once."""

import hashlib
import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from notebook_memory.web.forms import Form, Posted
from notebook_memory.web.replies import Done, Redirect, Reply

_KEPT_SECONDS = 600
_MAX_KEPT = 2000
_ID_BYTES = 12


@dataclass
class _Action:
    visitor: str
    once: str  # the form's own mark, by which the browser knows that its draft is saved
    at: float = field(default_factory=time.monotonic)
    turn: threading.Lock = field(default_factory=threading.Lock)
    redirect: Redirect | None = None


def new_mark() -> str:
    """A value for the field `once`, which tells the forms of one page from those of any other."""
    return secrets.token_urlsafe(_ID_BYTES)


class RecentActions:
    """Kept in memory only, and for a few minutes. It is safe to share between threads."""

    def __init__(self) -> None:
        self._actions: dict[str, _Action] = {}
        self._lock = threading.Lock()

    def act_once(self, visitor: str, route: str, form: Form, act: Callable[[], Reply]) -> Reply:
        """Return `act()`, or what it gave for the same form of the same page. A redirect's address gets `done`."""
        once = form.get("once") or new_mark()
        action_id = _id_of(visitor, route, once, form)
        with self._lock:
            self._drop_old()
            action = self._actions.setdefault(action_id, _Action(visitor, once))
        with action.turn:
            if action.redirect is None:
                reply = act()
                if not isinstance(reply, Redirect):
                    return reply
                action.redirect = reply._replace(url=_with_id(reply.url, action_id))
                action.at = time.monotonic()
            return action.redirect

    def find(self, visitor: str, action_id: str) -> tuple[Done | None, str]:
        """What this visitor's action did, and its form's `once`."""
        with self._lock:
            self._drop_old()
            action = self._actions.get(action_id)
        if action is None or action.visitor != visitor or action.redirect is None:
            return None, ""
        return action.redirect.done, action.once

    def drop_others(self, visitor: str, *, route: str) -> None:
        """After a forget: no earlier action's words may stay. Only those that led to `route` do."""
        with self._lock:
            for action_id, action in list(self._actions.items()):
                if action.visitor == visitor and action.redirect and not action.redirect.url.startswith(route):
                    del self._actions[action_id]

    def _drop_old(self) -> None:
        oldest = time.monotonic() - _KEPT_SECONDS
        done = [action_id for action_id, action in self._actions.items() if not action.turn.locked()]
        for place, action_id in enumerate(reversed(done)):
            if place >= _MAX_KEPT or self._actions[action_id].at < oldest:
                del self._actions[action_id]


def _id_of(visitor: str, route: str, once: str, form: Form) -> str:
    """A hash of all that was sent, so that a form which is sent again with any change acts again."""
    digest = hashlib.sha256(repr((visitor, route, once, sorted(form.items()))).encode(errors="replace"))
    if isinstance(form, Posted) and form.file:
        digest.update(repr(form.file.name).encode())
        digest.update(form.file.data)
    return digest.hexdigest()[: 2 * _ID_BYTES]


def _with_id(url: str, action_id: str) -> str:
    address, mark, fragment = url.partition("#")
    return f"{address}{'&' if '?' in address else '?'}done={action_id}{mark}{fragment}"
