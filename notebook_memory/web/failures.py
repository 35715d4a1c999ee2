"""The pages for a request that did not go through. None of them loses what was typed."""

from http import HTTPStatus

from notebook_memory.errors import NotebookError
from notebook_memory.web.forms import Form
from notebook_memory.web.replies import Page

_STATUS_BY_CODE = {
    "not_found": HTTPStatus.NOT_FOUND,
    "access_denied": HTTPStatus.FORBIDDEN,
    "conflict": HTTPStatus.CONFLICT,
    "too_large": HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    "drive_unavailable": HTTPStatus.SERVICE_UNAVAILABLE,
    "error": HTTPStatus.INTERNAL_SERVER_ERROR,
}
_OF_ONE_SENDING = ("csrf", "once", "token", "next", "text")


def status_of(error: NotebookError) -> HTTPStatus:
    """That of a page which shows this error."""
    return _STATUS_BY_CODE.get(error.code, HTTPStatus.BAD_REQUEST)


def refused(error: NotebookError, form: Form) -> Page:
    """Say why, and lead back to the note or to review if the request was about one of them."""
    path = form.get("path") if error.code != "not_found" else None
    return Page("error", {"error": error, "path": path, "from_review": "id" in form}, status_of(error))


def signed_out(reason: str | None, going_to: str, typed: Form | None) -> Page:
    """Ask for a token. A form that was `typed` goes along, and can be sent to `going_to` afterwards."""
    values = {"reason": reason, "going_to": going_to, "typed": typed and _carried(typed)}
    return Page("login", values, HTTPStatus.UNAUTHORIZED)


def not_saved(error: NotebookError, route: str, typed: Form) -> Page:
    """Show a form again, with why it was not saved."""
    page = to_send_again(route, typed)
    return Page(page.template, page.values | {"error": error}, status_of(error))


def to_send_again(route: str, typed: Form) -> Page:
    """Show a form's text, with a button that sends it as it was."""
    return Page("unsaved", {"action": route, "typed": _carried(typed)})


def _carried(typed: Form) -> dict[str, object]:
    hidden = {name: value for name, value in typed.items() if name not in _OF_ONE_SENDING}
    return {"text": typed.get("text", ""), "hidden": hidden, "path": typed.get("path")}
