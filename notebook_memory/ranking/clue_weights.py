"""How much each clue counts towards the confidence. `python -m benchmarks.fit_confidence` prints the table."""

from functools import cache
from typing import Literal, get_args

from notebook_memory.ranking.clues import Clues

# Which models had a say. "first, read" is a deep search of passages that have no contextual vectors.
Stage = Literal["first", "contextual", "reranked", "read", "first, read"]
STAGES: tuple[Stage, ...] = get_args(Stage)

# A column for each stage, in that order: on the left for statements and documents, and on the right for chats.
_TABLE = """
    bias        -2.37  -4.34  -3.71  -2.64  -0.70  | -0.34  -2.24  -0.14  -0.67  -0.25
    size        -1.32  -1.53  -1.29  -1.43  -0.77  | -1.01  -0.80  -0.47  -0.07   0.00
    task         1.18   1.31   1.26   0.58   0.46  |  0.00   0.00   0.00   0.00   0.00
    length       0.63   0.56   0.53   0.53   0.50  | -0.15  -0.23  -0.11  -0.15   0.18
    unknown      0.00   0.00   0.00   0.00   0.00  | -1.75  -1.79  -1.78  -1.68  -1.28
    own          1.26   1.41   1.23   0.92   1.05  |  0.95   1.16   0.00   0.00   0.61
    nearby       0.97   0.00   0.00   0.00   0.00  |  1.36   0.68   0.71   0.90   0.95
    pairs        0.00   0.00   0.00   0.00   0.00  |  1.76   1.70   1.59   1.66   1.40
    serial       1.40   1.66   1.48   1.87   1.80  |  0.00   0.00   0.00   0.00   0.00
    meaning      2.39   1.29   1.16   1.07   1.88  |  2.04   1.71   1.38   1.43   0.89
    other_time  -0.38  -0.45  -0.42  -0.27  -0.16  | -1.10  -1.15  -1.06  -0.84  -0.79
    other_name  -0.91  -0.88  -0.84  -0.79  -0.80  | -0.15   0.00   0.00   0.00   0.00
    crowd       -0.25  -0.34  -0.34  -0.31  -0.37  | -0.51  -0.58  -0.85  -0.79  -0.65
    lead         0.57   0.41   0.35   0.36   0.47  |  0.00   0.00   0.00   0.00   0.00
    contextual   0.00   0.24   0.23   0.00   0.00  |  0.00   1.07   0.48   0.38   0.00
    related      0.00   1.02   0.89   0.98   0.00  |  0.00   0.16   0.18   0.21   0.00
    logit        0.00   0.00   0.00   0.00   0.00  |  0.00   0.00   0.72   0.43   0.57
    answer       0.00   0.00   0.00   0.56   0.65  |  0.00   0.00   0.00   0.25   0.21
    answered     0.00   0.00   0.00   0.07   0.00  |  0.00   0.00   0.00   0.74   0.82
"""


@cache
def weights_for(stage: Stage, *, from_chat: bool) -> Clues:
    """One column of the table."""
    column = STAGES.index(stage) + (len(STAGES) if from_chat else 0)
    rows = (line.replace("|", "").split() for line in _TABLE.strip().splitlines())
    return Clues(**{name: float(numbers[column]) for name, *numbers in rows})
