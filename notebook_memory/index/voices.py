"""Whose words a passage is, where its note is a chat."""

from functools import cache

import numpy as np

from notebook_memory.index.arrays import Array
from notebook_memory.index.columns import NO_SPEAKER
from notebook_memory.index.segment import Segment
from notebook_memory.index.words import term_of

# Any other voice is the term of a speaker's name.
NO_VOICE = NO_SPEAKER
USER, ASSISTANT = 1, 2
_LABELS = {USER: "user human", ASSISTANT: "assistant ai bot claude chatgpt system tool"}


def voices(segment: Segment) -> Array:
    """The voice of each passage. That is worked out once for each segment."""
    return segment.derived("voices", lambda: _voices(segment.passages.speaker, segment.layout.note_of))


def _voices(speakers: Array, note_of: Array) -> Array:
    found = np.zeros(len(speakers), np.uint64)
    labelled = np.flatnonzero(speakers != NO_SPEAKER)
    if not len(labelled):
        return found
    # A label that its note has only once, as in "Editor: Vim", is no speaker.
    _, of_each, counts = np.unique(
        speakers[labelled] + note_of[labelled].astype(np.uint64), return_inverse=True, return_counts=True
    )
    repeated = labelled[counts[of_each] > 1]
    found[repeated] = speakers[repeated]

    # A user's or an assistant's turn goes on, over any paragraphs, until the other one's begins.
    is_user, is_assistant = (np.isin(speakers, _terms(voice)) for voice in (USER, ASSISTANT))
    last_label = np.maximum.accumulate(np.where(is_user | is_assistant, np.arange(len(speakers)), -1))
    in_turn = (last_label >= 0) & (note_of[last_label] == note_of) & np.isin(note_of, note_of[is_user])
    found[in_turn] = np.where(is_user[last_label[in_turn]], USER, ASSISTANT)
    return found


@cache
def _terms(voice: int) -> Array:
    return np.array([term_of(label) for label in _LABELS[voice].split()], np.uint64)
