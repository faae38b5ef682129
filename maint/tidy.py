"""tidy.py UNIT... -- FILE... -- FLAG...: runs clang-tidy, from a build tree.

Most of its time goes on the standard headers, so files that the build compiles as one unit are
checked as one, and several units at once. Their private names may clash there, so what counts is
a second run, of each unit that the first had a complaint about.
"""

import math
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CONFIG = Path(__file__).resolve().parent.parent / ".clang-tidy"
UNITS_AT_ONCE = 8

Unit = list[Path]


def findings(files: list[Path], flags: list[str]) -> str:
    """Empty if the files are clean."""
    language = "-D_GNU_SOURCE" if files[0].suffix == ".c" else "-std=c++20"
    with tempfile.NamedTemporaryFile("w", suffix=files[0].suffix) as whole:
        whole.writelines(f'#include "{file}"  // NOLINT\n' for file in files)
        whole.flush()
        command = ["clang-tidy", "--quiet", f"--config-file={CONFIG}", whole.name, "--",
                   "-ferror-limit=0"]
        result = subprocess.run([*command, language, *flags], capture_output=True, text=True)
    if result.returncode == 0:
        return ""
    return result.stdout + result.stderr or f"clang-tidy failed on {files[0].parent}\n"


def findings_in_units(units: list[Unit], flags: list[str]) -> str:
    together = findings([file for unit in units for file in unit], flags)
    if len(units) == 1 or not together:
        return together
    errors = re.findall(r"^(.+?):\d+:\d+: error: (.*)", together, re.MULTILINE)
    suspects = [unit for unit in units if any(Path(file) in unit for file, _ in errors)]
    # A check's finding in a header may be any unit's. After a fatal error the rest went unchecked.
    found_in = {Path(file) for file, text in errors if "[clang-diagnostic-error]" not in text}
    if not suspects or found_in.difference(*units) or re.search("not found|Stack dump", together):
        suspects = units
    return "".join(findings(unit, flags) for unit in suspects)


def dealt_out(units: list[Unit]) -> list[list[Unit]]:
    """So that few names clash: tests go with tests, and neighbours, which share a namespace, part.
    Programs in C and fuzzers stay alone."""
    families = defaultdict(list)
    for unit in sorted(units):
        name = unit[0].relative_to(CONFIG.parent)
        is_alone = name.suffix == ".c" or name.parent.name == "fuzz"
        families[str(name) if is_alone else name.parts[0]].append(unit)
    hands = []
    for family in sorted(families.values(), key=len, reverse=True):
        count = math.ceil(len(family) / UNITS_AT_ONCE)
        hands += [family[first::count] for first in range(count)]
    return hands


def main() -> int:
    first, last = (place for place, word in enumerate(sys.argv) if word == "--")
    unit_of = {name: unit for unit in sys.argv[1:first]
               for name in re.findall('"(.*)"', Path(unit).read_text())}
    units = defaultdict(list)
    for name in sys.argv[first + 1:last]:
        units[unit_of.get(name, name)].append(CONFIG.parent / name)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        output = "".join(pool.map(lambda hand: findings_in_units(hand, sys.argv[last + 1:]),
                                  dealt_out(list(units.values()))))
    print(output, end="")
    return 1 if output else 0


if __name__ == "__main__":
    sys.exit(main())
