"""The library's messages, for somebody who has only the page."""

import re

from notebook_memory.errors import NotebookError

# Advice that names a command, a flag, a variable or an argument.
_FOR_PROGRAMS = re.compile(r"`|(?<!\S)--[a-z]|NOTEBOOK_|\bexpect\b|\w=\w|\(also_read\)|\bnotebook-memory \w")
_ASK_OPERATOR = "Try again in a moment. If it goes on, tell whoever runs this server."
_ADVICE_BY_CODE = {
    "not_found": "It may have been moved, deleted or dealt with already.",
    "conflict": "Nothing was changed. Look at it as it is now, and then try again.",
    "settings": _ASK_OPERATOR,
    "drive_unavailable": _ASK_OPERATOR,
    "storage": _ASK_OPERATOR,
}
_REWORDED = (
    (r" has changed since version .*", " has changed since this page was made"),
    (r", or seal the note$", ""),
    (r": changed since, so left as it is$", ' has changed since, so it stays; "All versions" has what it said before'),
    (
        r"^(\d+%) of (\S+) has contextual vectors.*",
        r"search is still reading \2 (\1 done), and gets better once it has",
    ),
    (r"; forget it by its path$", "; whoever may change that notebook can forget it there"),
    (r"; edit its header$", "; edit its properties"),
    (r"^nothing waits in review as .*", "that question has been answered already"),
    (r"; choose one with --user$", '; name one of them under "More options"'),
    (r", and `ingest` takes no new ones,", ", and no new ones are taken,"),
    (r"; `review` asks if it holds$", "; Review asks whether it holds again"),
    (r"^git history, which keeps what was committed;.*", "git history, which keeps what was committed"),
)


def for_people(message: str) -> str:
    """A notice as a sentence, without any advice that needs a terminal."""
    for pattern, words in _REWORDED:
        message = re.sub(pattern, words, message)
    cause, *advice = message.split("; ")
    text = "; ".join([cause.replace("`", ""), *(one for one in advice if not _FOR_PROGRAMS.search(one))])
    opens_with_a_word = text.partition(" ")[0].isalpha()  # as opposed to a path
    sentence = text[:1].upper() + text[1:] if opens_with_a_word else text
    return sentence if sentence.endswith((".", "?")) else f"{sentence}."


def advice_for(error: NotebookError) -> str:
    """What to do next, where the error's own advice is for a program."""
    return _ADVICE_BY_CODE.get(error.code, "")


def counted(count: int, thing: str) -> str:
    """Such as "1 note" or "1,200 notes"."""
    return f"{count:,} {thing}" if count == 1 else f"{count:,} {thing}s"
