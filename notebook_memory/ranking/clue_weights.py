"""How much each clue counts towards the confidence. `python -m benchmarks.fit_confidence` prints the table."""

from functools import cache
from typing import Literal, get_args

from notebook_memory.ranking.clues import Clues

# Which models had a say. "first, read" is a deep search of passages that have no contextual vectors.
Stage = Literal["first", "contextual", "reranked", "read", "first, read"]
STAGES: tuple[Stage, ...] = get_args(Stage)

# A column for each stage, in that order: on the left for statements and documents, and on the right for chats.
_TABLE = """
    bias        -2.38  -4.40  -3.84  -2.83  -0.85  | -0.42  -2.34  -0.20  -0.70   0.56
    size        -1.29  -1.42  -1.10  -1.23  -0.63  | -1.06  -0.88  -0.44  -0.08  -0.05
    task         1.16   1.31   1.26   0.66   0.53  |  0.00   0.00   0.00   0.00   0.00
    length       0.63   0.57   0.54   0.56   0.55  | -0.18  -0.20  -0.13  -0.18  -0.17
    unknown      0.00   0.00   0.00   0.00   0.00  | -1.78  -1.73  -1.75  -1.78  -1.72
    own          1.09   1.40   1.23   0.91   1.11  |  0.96   0.92   0.00   0.00   0.00
    nearby       1.12   0.02   0.00   0.00   0.00  |  1.22   1.06   0.59   0.77   0.68
    pairs        0.00   0.00   0.00   0.00   0.00  |  1.80   1.70   1.61   1.78   1.73
    serial       1.02   1.42   1.28   1.68   1.58  |  0.00   0.00   0.00   0.00   0.00
    meaning      2.24   1.26   1.15   1.10   1.96  |  2.12   1.82   1.36   1.51   1.50
    other_time  -0.37  -0.46  -0.44  -0.33  -0.21  | -1.10  -1.15  -1.02  -0.86  -0.78
    other_name  -0.89  -0.88  -0.83  -0.79  -0.80  | -0.19   0.00   0.00   0.00   0.00
    crowd       -0.22  -0.36  -0.40  -0.38  -0.43  | -0.46  -0.56  -0.78  -0.78  -0.74
    lead         0.61   0.43   0.36   0.37   0.50  |  0.22   0.00   0.00   0.00   0.00
    contextual   0.00   0.22   0.21   0.00   0.00  |  0.00   0.92   0.30   0.23   0.00
    related      0.00   1.03   0.90   1.01   0.00  |  0.00   0.25   0.29   0.32   0.00
    logit        0.00   0.00   0.00   0.00   0.00  |  0.00   0.00   0.75   0.51   0.56
    answer       0.00   0.00   0.00   0.53   0.63  |  0.00   0.00   0.00   0.25   0.24
    answered     0.00   0.00   0.00   0.22   0.14  |  0.00   0.00   0.00   0.74   0.71
"""


@cache
def weights_for(stage: Stage, *, from_chat: bool) -> Clues:
    """One column of the table."""
    column = STAGES.index(stage) + (len(STAGES) if from_chat else 0)
    rows = (line.replace("|", "").split() for line in _TABLE.strip().splitlines())
    return Clues(**{name: float(numbers[column]) for name, *numbers in rows})
