"""Fuzz the project's parsers: python -m benchmarks.fuzz [TARGET ...] --seconds 600 --corpus DIR

Each target runs in a process of its own. The inputs that reached new code stay in DIR/TARGET, where the next run
starts from them. The shortest input for each fault goes to DIR/findings/TARGET, and the exit status is then 1.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable
from pathlib import Path

from benchmarks.fuzz.target import Target

MAX_INPUT_BYTES = 4096
MAX_MEGABYTES = 1024  # for the whole process
MAX_SECONDS = 10  # for one input


def _recording(check: Callable[[bytes], None], findings: Path) -> Callable[[bytes], None]:
    """Keep a fault and go on, so that the first one does not hide the others. Faults differ by their place."""
    shortest: dict[str, int] = {}

    def run(data: bytes) -> None:
        try:
            check(data)
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # a panic in a library that is written in Rust is no Exception
            place = traceback.extract_tb(error.__traceback__)[-1]
            name = f"{type(error).__name__}-{Path(place.filename).stem}-{place.lineno}"
            if len(data) < shortest.get(name, MAX_INPUT_BYTES + 1):
                shortest[name] = len(data)
                (findings / name).write_bytes(data)
                (findings / f"{name}.txt").write_text(f"{data!r}\n\n{traceback.format_exc()}", errors="replace")

    return run


def _write_start(target: Target, inputs: Path, dictionary: Path) -> None:
    for number, seed in enumerate(target.seeds):
        (inputs / f"seed-{number}").write_bytes(seed)
    escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in ("\0", *target.words))
    dictionary.write_text("".join(f'"{word}"\n' for word in escaped))


def _fuzz_here(name: str, corpus: Path, seconds: int) -> None:
    """libFuzzer ends the process when the time is up, or when an input passes a cap."""
    import atheris

    with atheris.instrument_imports(include=["notebook_memory"]):
        from benchmarks.fuzz.targets import TARGETS

        target = TARGETS[name]
        findings, dictionary = corpus / "findings" / name, corpus / f"{name}.dict"
        _write_start(target, corpus / name, dictionary)
        options = {
            "max_total_time": seconds,
            "max_len": MAX_INPUT_BYTES,
            "len_control": 0,  # long inputs from the start
            "rss_limit_mb": MAX_MEGABYTES,
            "timeout": MAX_SECONDS,
            "dict": dictionary,
            "artifact_prefix": f"{findings}/",
        }
        flags = [f"-{option}={value}" for option, value in options.items()]
        # Still within the block above, since the product imports much of itself on first use.
        with target.setting():
            atheris.Setup([sys.argv[0], *flags, str(corpus / name)], _recording(target.check, findings))
            atheris.Fuzz()


def _fuzz(name: str, corpus: Path, seconds: int) -> tuple[list[object], list[str]]:
    """Run one target in a child. Return its row of the table, and a line for each finding."""
    findings, log = corpus / "findings" / name, corpus / f"{name}.log"
    findings.mkdir(parents=True, exist_ok=True)
    (corpus / name).mkdir(exist_ok=True)
    for earlier in findings.iterdir():  # it is tried again first, and comes back unless it was mended
        if earlier.suffix == ".txt":
            earlier.unlink()
        else:
            earlier.replace(corpus / name / earlier.name)

    with tempfile.TemporaryDirectory(prefix="notebook-fuzz-") as scratch, log.open("w") as output:
        command = [sys.executable, "-m", "benchmarks.fuzz", name, f"--seconds={seconds}", f"--corpus={corpus}"]
        status = subprocess.run([*command, f"--child-in={scratch}"], stdout=output, stderr=output).returncode

    found = [str(file) for file in sorted(findings.iterdir()) if file.suffix != ".txt"]
    if status and not found:
        found.append(f"{name} ended with status {status}; see {log}")
    progress = re.findall(r"^#(\d+)\s.* cov: (\d+)", log.read_text(errors="replace"), re.M)
    inputs, branches = progress[-1] if progress else (0, 0)
    ending = f"stopped with status {status}" if status else seconds
    return [name, ending, f"{int(inputs):,}", branches, len(found)], found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help="as named in targets.py; by default all")
    parser.add_argument("--seconds", type=int, default=10, help="for each target")
    parser.add_argument("--corpus", type=Path, required=True, help="the folder for inputs, findings and logs")
    parser.add_argument("--child-in", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.child_in:
        tempfile.tempdir = given.child_in  # libFuzzer runs no clean-up, so the parent removes it
        return _fuzz_here(given.targets[0], given.corpus, given.seconds)

    # Not at the top, since a child must import the product only once atheris is watching.
    from benchmarks.fuzz.targets import TARGETS
    from benchmarks.measures import print_table

    if given.seconds < 1 or not set(given.targets) <= set(TARGETS):
        parser.error(f"give at least one second, and targets among {', '.join(TARGETS)}")
    results = [_fuzz(name, given.corpus, given.seconds) for name in given.targets or TARGETS]
    print_table(["target", "seconds", "inputs", "branches reached", "findings"], [row for row, _ in results])
    sys.exit("\n".join(line for _, found in results for line in found) or None)


if __name__ == "__main__":
    main()
