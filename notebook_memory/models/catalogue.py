"""The models that search uses by default: one family for English, and one for many languages."""

from typing import Literal, NamedTuple

Job = Literal["encoder", "cross-encoder", "reader"]

# Every transformer is asked this about each of the two passages before it is used.
TEST_QUESTION = "Where does Ana keep her bicycle?"
TEST_PASSAGES = ("Ana's bicycle stands in the cellar.", "The soup needs more salt.")


class Checkpoint(NamedTuple):
    """A transformer on the Hugging Face hub."""

    name: str
    revision: str
    job: Job
    known_answers: tuple[float, float]  # what the unquantised model gives the test passages, in torch

    @property
    def key(self) -> str:
        """The name of its folder, in the cache and on a drive. It also tells its vectors from another's."""
        return f"{self.name.partition('/')[2]}-{self.revision[:8]}"


class Family(NamedTuple):
    """The models that work together."""

    static: str
    encoder: Checkpoint
    cross_encoder: Checkpoint
    reader: Checkpoint | None

    @property
    def checkpoints(self) -> list[Checkpoint]:
        """Its transformers, in the order in which a search comes to need them."""
        return [one for one in (self.encoder, self.cross_encoder, self.reader) if one]


ENGLISH = Family(
    static="minishlab/potion-base-8M",
    encoder=Checkpoint(
        name="sentence-transformers/all-MiniLM-L6-v2",
        revision="1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        job="encoder",
        known_answers=(0.734, 0.120),
    ),
    cross_encoder=Checkpoint(
        name="cross-encoder/ms-marco-MiniLM-L6-v2",
        revision="233902d25c440f23af6f7d6e94d2946bac0bee0a",
        job="cross-encoder",
        known_answers=(6.27, -11.29),
    ),
    reader=Checkpoint(
        name="deepset/tinyroberta-squad2",
        revision="12b287c9df677e28b07f0a023850dba68c997dbf",
        job="reader",
        known_answers=(7.30, -23.17),
    ),
)
MULTILINGUAL = Family(
    static="minishlab/potion-multilingual-128M",
    encoder=Checkpoint(
        name="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        revision="e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        job="encoder",
        known_answers=(0.687, 0.074),
    ),
    cross_encoder=Checkpoint(
        name="cross-encoder/mmarco-mMiniLMv2-L12-H384-v1",
        revision="1427fd652930e4ba29e8149678df786c240d8825",
        job="cross-encoder",
        known_answers=(5.42, -8.32),
    ),
    reader=None,
)
