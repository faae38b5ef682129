"""tidy.py UNIT... -- FILE... -- FLAG...: runs clang-tidy, from a build tree.

Most of its time goes on the standard headers, so files that the build compiles as one unit are
checked as one.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CONFIG = Path(__file__).resolve().parent.parent / ".clang-tidy"


def findings(files: list[Path], flags: list[str]) -> str:
    """Empty if the files are clean."""
    language = "-D_GNU_SOURCE" if files[0].suffix == ".c" else "-std=c++20"
    with tempfile.NamedTemporaryFile("w", suffix=files[0].suffix) as whole:
        whole.writelines(f'#include "{file}"  // NOLINT\n' for file in files)
        whole.flush()
        command = ["clang-tidy", "--quiet", f"--config-file={CONFIG}", whole.name, "--"]
        result = subprocess.run([*command, language, *flags], capture_output=True, text=True)
    if result.returncode == 0:
        return ""
    return result.stdout or result.stderr or f"clang-tidy failed on {files[0].parent}\n"


def main() -> int:
    first, last = (place for place, word in enumerate(sys.argv) if word == "--")
    unit_of = {name: unit for unit in sys.argv[1:first]
               for name in re.findall('"(.*)"', Path(unit).read_text())}
    batches = defaultdict(list)
    for name in sys.argv[first + 1:last]:
        batches[unit_of.get(name, name)].append(CONFIG.parent / name)
    largest_first = sorted(batches.values(), key=len, reverse=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        output = "".join(pool.map(lambda batch: findings(batch, sys.argv[last + 1:]), largest_first))
    print(output, end="")
    return 1 if output else 0


if __name__ == "__main__":
    sys.exit(main())
