"""A plain model of one notebook: each statement with its text, subject, scope, source and state.

It knows nothing of files, stamps or history, and shares no code with the product.
"""

from dataclasses import dataclass, field

BY_HAND = "edited by hand"
NOBODY = ""  # the subject of a fact that was remembered, and so is in no note that someone named


@dataclass
class Wording:
    """One text that a statement has had, and who has said it. Each saying is a source and whether it confirmed."""

    text: str
    sayings: list[tuple[str, bool]]

    @property
    def confirmed(self):
        return any(confirmed for _, confirmed in self.sayings)


@dataclass(eq=False)
class Statement:
    subject: str
    wordings: list[Wording]
    tags: tuple[str, ...] = ()
    key: str | None = None
    applies_to: str | None = None
    retyped: list[str] = field(default_factory=list)  # the texts that an edit by hand has replaced

    @property
    def now(self):
        return self.wordings[-1]

    def as_found(self):
        """What a search must show of it."""
        source, _ = self.now.sayings[-1]
        return (
            self.now.text,
            self.subject,
            self.tags,
            self.key or "",
            self.applies_to or "",
            source,
            self.now.confirmed,
        )

    def say_again(self, source, confirmed):
        """Return whether that is news."""
        now = self.now
        if now.confirmed and not confirmed:
            return False
        now.sayings.append((source, confirmed))
        return True

    def without_source(self, source):
        """Take out what a source said, and return whether anything is left."""
        left = []
        has_root = True
        for place, wording in enumerate(self.wordings):
            author, *_ = wording.sayings[0]
            others = [saying for saying in wording.sayings if saying[0] != source]
            if place == 0 and not others:
                has_root = False
            elif not has_root:
                # A rewording of what is gone goes too, unless somebody else has said it since.
                others = [saying for saying in others if saying[0] != author]
                has_root = bool(others)
            if others:
                left.append(Wording(wording.text, others))
        self.wordings = left
        return bool(left)


class Model:
    def __init__(self):
        self.statements = []

    def as_found(self):
        return sorted(statement.as_found() for statement in self.statements)

    def add(self, text, source, confirmed, *, subject=NOBODY, **scope):
        statement = Statement(subject, [Wording(text, [(source, confirmed)])], **scope)
        self.statements.append(statement)
        return statement

    def saying(self, text, subject, tags=()):
        """The statements that are this fact."""
        wanted = (text, subject, tags, None)
        return [one for one in self.statements if (one.now.text, one.subject, one.tags, one.key) == wanted]

    def value(self, key, applies_to):
        return next((one for one in self.statements if (one.key, one.applies_to) == (key, applies_to)), None)

    def forget_source(self, source):
        self.statements = [one for one in self.statements if one.without_source(source)]
