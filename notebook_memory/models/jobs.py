"""What search asks of a transformer: a text's vector, a pair's relevance, or whether a passage holds an answer."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from notebook_memory.models.catalogue import Job
from notebook_memory.models.network import Network, on_all_cores
from notebook_memory.models.static import SCALE
from notebook_memory.store.array_files import Array, release_maps

DIM = 384  # of every encoder's vectors
# A unit vector of that length has no part much over a quarter, so it is stored more finely than a static one.
STORED_SCALE = 3 * SCALE


class Encoder(Network):
    """Gives a text a vector that depends on how its words are put together."""

    def encode(self, text: str) -> Array:
        """A unit vector; zero for a text that the model cannot read."""
        readable = self.readable(text)
        if not readable:
            return np.zeros(DIM, np.float32)
        mean: Array = self.states(readable).values.mean(axis=0)
        mean /= np.linalg.norm(mean)
        return mean

    def encode_small(self, texts: Sequence[str], *, all_cores: bool = True) -> Array:
        """The vectors times `STORED_SCALE`, as int8."""
        vectors = on_all_cores(self.encode, texts) if all_cores else list(map(self.encode, texts))
        scaled = np.rint(np.reshape(vectors, (len(texts), DIM)) * STORED_SCALE)
        small: Array = scaled.clip(-SCALE, SCALE).astype(np.int8)
        return small

    def rate(self, question: str, passage: str) -> float:
        """The cosine of the two vectors."""
        return float(self.encode(question) @ self.encode(passage))


class CrossEncoder(Network):
    """Reads a question and a passage together, which is slower and surer than comparing their vectors."""

    def rate(self, question: str, passage: str) -> float:
        """A logit, from about -11 for an unrelated passage to 10 for one that answers."""
        summary = self.states(question, passage).values[0]
        return float(self.through_head("output", np.tanh(self.through_head("hidden", summary)))[0])

    def logits(self, question: str, passages: Sequence[str]) -> Array:
        """The logit of each passage."""
        return np.array(on_all_cores(partial(self.rate, question), passages))


class Reader(Network):
    """Looks in a passage for the words that answer a question. It was taught on passages that only seem to."""

    def rate(self, question: str, passage: str) -> float:
        """By how much it prefers its best answer to giving none, from about -25 to 20."""
        # Its matrices are as large as all else that a search maps, so the two take turns in memory.
        release_maps()
        states = self.states(question, passage)
        release_maps()
        logits = self.through_head("output", states.values)
        no_answer = logits[0].sum()
        starts, ends = logits[states.in_passage].T
        best_answer = (np.maximum.accumulate(starts) + ends).max()
        return float(best_answer - no_answer)


FOR_JOB: dict[Job, type[Network]] = {"encoder": Encoder, "cross-encoder": CrossEncoder, "reader": Reader}
