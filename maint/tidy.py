"""tidy.py FILE... -- FLAG...: runs clang-tidy, from a build tree.

Most of its time goes on the standard headers, so the C++ files of a folder are checked as one.
Those whose private names clash are set aside for a later round.
"""

import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path

CONFIG = Path(__file__).resolve().parent.parent / ".clang-tidy"


def run_as_one(files: list[Path], flags: list[str]) -> tuple[bool, str]:
    language = "-D_GNU_SOURCE" if files[0].suffix == ".c" else "-std=c++20"
    with tempfile.NamedTemporaryFile("w", suffix=files[0].suffix) as whole:
        whole.writelines(f'#include "{file}"  // NOLINT\n' for file in files)
        whole.flush()
        command = ["clang-tidy", "--quiet", f"--config-file={CONFIG}", whole.name, "--"]
        result = subprocess.run([*command, language, "-ferror-limit=0", *flags],
                                capture_output=True, text=True)
    return result.returncode == 0, result.stdout or result.stderr


def findings(files: list[Path], flags: list[str]) -> str:
    """Empty if the files are clean."""
    clean, output = run_as_one(files, flags)
    broken = re.findall(r"^(.*?):\d+:\d+: error: .*\[clang-diagnostic-error", output, re.M)
    if clean or not broken or len(files) == 1:
        return "" if clean else output or f"clang-tidy failed on {files[0].parent}\n"
    aside = [file for file in files[1:] if str(file) in broken] or files[len(files) // 2:]
    return findings([file for file in files if file not in aside], flags) + findings(aside, flags)


def batch_of(file: Path) -> Path:
    stands_alone = file.suffix == ".c" or re.search(r"\b(main|LLVMFuzzer\w+)\(", file.read_text())
    return file if stands_alone else file.parent


def main() -> int:
    end = sys.argv.index("--")
    files = sorted((Path(name).resolve() for name in sys.argv[1:end]), key=batch_of)
    batches = sorted((list(each) for _, each in groupby(files, batch_of)), key=len, reverse=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        output = "".join(pool.map(lambda batch: findings(batch, sys.argv[end + 1:]), batches))
    print(output, end="")
    return 1 if output else 0


if __name__ == "__main__":
    sys.exit(main())
