"""The page's routes. Each handler is in a module of `screens/`, and takes the visitor's memory and their form.

A handler's name is the `call` label of its Prometheus metrics, so renaming one breaks people's dashboards.
"""

from collections.abc import Callable

from notebook_memory.memory import Memory
from notebook_memory.web.forms import Form
from notebook_memory.web.replies import Reply
from notebook_memory.web.screens import (
    actions,
    adding,
    browsing,
    changes,
    editing,
    forgetting,
    history,
    note,
    overview,
    review,
    search,
    transfer,
)

Handler = Callable[[Memory, Form], Reply]
# A handler that changes anything belongs in POSTS: only those are checked for CSRF and for a read-only token.
GETS: dict[str, Handler] = {
    "/": overview.overview,
    "/search": search.search,
    "/notes": browsing.notes,
    "/groups": browsing.groups,
    "/note": note.note,
    "/image": note.image,
    "/history": history.history,
    "/new": adding.new,
    "/edit": editing.edit,
    "/forget": forgetting.forget_preview,
    forgetting.FORGOTTEN: forgetting.forgotten,
    "/review": review.review,
    "/changes": changes.changes,
    "/pass": changes.one_pass,
    "/export": transfer.export,
}
POSTS: dict[str, Handler] = {
    "/new": adding.add,
    "/edit": editing.save,
    "/correct": actions.correct,
    "/confirm": actions.confirm,
    "/pin": actions.pin,
    "/supersede": actions.supersede,
    "/move": actions.move,
    "/delete": actions.delete,
    "/restore": actions.restore,
    "/forget": forgetting.forget,
    "/accept": review.accept,
    "/reject": review.reject,
    "/undo": changes.undo,
    "/import": transfer.import_file,
}
TYPED_POSTS = ("/new", "/edit", "/correct")  # their field `text` is a person's work, which no refusal may lose
