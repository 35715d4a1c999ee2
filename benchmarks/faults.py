"""Kill writers at chosen steps of six verbs, and check what is left: python -m benchmarks.faults --kills 1000

Each call is first made with no kill, which gives its steps and the notebook that it should leave. Each kill then starts
from a copy of the same drive and cache. The exit status is 1 if any fault was found.
"""

import argparse
import os
import random
import shutil
import sys
from collections import Counter
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

from benchmarks.fault_cases import Case, open_memory, prepare
from benchmarks.fault_checks import FAULTS, STUCK, Judge, State, is_in_commit, state_of, write_next
from benchmarks.killing import before_each_step, in_child, kill_at
from benchmarks.measures import print_table
from benchmarks.workspace import workspace

VERBS = ("remember", "supersede", "merge", "undo", "forget", "import")
COUNTS = ("kills", "different steps", "inside a commit", "next writer killed too")
KILLS, DIFFERENT, INSIDE, TWICE = COUNTS
_STEPS_TO_BEGIN = 8  # about as many as a writer takes before it comes to a pending record


class Aim(NamedTuple):
    """A place for a kill."""

    judge: Judge
    step: int
    is_in_commit: bool
    recovery_steps: int  # about as many as it takes to finish the call's pending record


class Stage:
    """A drive and its cache, which are put back as they were before each call."""

    def __init__(self, scratch: Path) -> None:
        self.drive = scratch / "drive"
        self.cases = prepare(self.drive, scratch)
        open_memory(self.drive).search("coffee")  # so that each child finds the modules and models loaded
        self._before = state_of(self.drive)
        folders = (self.drive, Path(os.environ["NOTEBOOK_CACHE"], "places"))
        self._copies = {folder: shutil.copytree(folder, scratch / f"{folder.name}-copy") for folder in folders}
        self._draw = random.Random(1)
        self._tried: set[tuple[Case, int]] = set()

    def _reset(self) -> None:
        for folder, copy in self._copies.items():
            shutil.rmtree(folder)
            shutil.copytree(copy, folder)

    def aims_in(self, case: Case) -> list[Aim]:
        """Make the call with no kill, and return a place before each of its steps and one after it has returned."""

        def rehearse() -> tuple[list[bool], State]:
            steps: list[bool] = []
            before_each_step(lambda: steps.append(is_in_commit(self.drive)))
            case.call(open_memory(self.drive))
            return [*steps, False], state_of(self.drive)

        self._reset()
        steps, after = in_child(rehearse)
        expected = self._before.words + Counter(case.adds.split()) - Counter(case.takes.split())
        if after.words != expected or after.notes == self._before.notes:
            raise RuntimeError(f"{case.verb}, {case.name}: even with no kill it does not do what the case says")
        judge = Judge(self.drive, case, self._before, after)
        return [Aim(judge, step, is_inside, _STEPS_TO_BEGIN + sum(steps)) for step, is_inside in enumerate(steps)]

    def choose(self, aims: list[Aim], kills: int) -> list[Aim]:
        """Two in three are inside a commit. Within each kind no step comes twice before all have come once."""
        shuffled = self._draw.sample(aims, len(aims))
        inside = cycle(aim for aim in shuffled if aim.is_in_commit)
        outside = cycle(aim for aim in shuffled if not aim.is_in_commit)
        return [next(outside if number % 3 == 2 else inside) for number in range(kills)]

    def kill(self, aim: Aim) -> set[str]:
        """Return the names of the faults that one kill leaves, and of the counts that it adds to."""
        self._reset()
        had_returned = kill_at(aim.step, lambda: aim.judge.case.call(open_memory(self.drive)))
        found = {KILLS} | aim.judge.as_left()
        if is_in_commit(self.drive):
            found.add(INSIDE)
            # The first kill at each step is left alone. After a later one, the next writer is killed too.
            place = (aim.judge.case, aim.step)
            if place in self._tried:
                kill_at(self._draw.randrange(aim.recovery_steps), lambda: write_next(self.drive))
                found |= {TWICE} | aim.judge.as_left()
            self._tried.add(place)
        faults = in_child(lambda: aim.judge.recovered(had_returned=had_returned))
        return found | ({STUCK} if faults is None else faults)


def kill_many(scratch: Path, kills: int, verbs: Sequence[str] = VERBS) -> dict[str, Counter[str]]:
    """Share the kills among the verbs, and return each verb's counts. A fault's place goes to stderr."""
    stage = Stage(scratch)
    totals = {}
    for number, verb in enumerate(verbs):
        aims = [aim for case in stage.cases if case.verb == verb for aim in stage.aims_in(case)]
        chosen = stage.choose(aims, len(range(number, kills, len(verbs))))
        totals[verb] = Counter({DIFFERENT: len({(aim.judge.case.name, aim.step) for aim in chosen})})
        for aim in chosen:
            found = stage.kill(aim)
            totals[verb].update(found)
            if faults := found.intersection(FAULTS):
                print(f"{verb}, {aim.judge.case.name}, step {aim.step}: {sorted(faults)}", file=sys.stderr)
    return totals


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=180)
    parser.add_argument("--verbs", nargs="+", choices=VERBS, default=VERBS)
    given = parser.parse_args()
    with workspace() as scratch:
        totals = kill_many(scratch, given.kills, given.verbs)
    totals["all"] = sum(totals.values(), Counter())
    columns = (*COUNTS, *FAULTS)
    print_table(["verb", *columns], [[verb, *(total[name] for name in columns)] for verb, total in totals.items()])
    sys.exit(any(totals["all"][name] for name in FAULTS))


if __name__ == "__main__":
    main()
