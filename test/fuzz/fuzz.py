"""Builds each NAME.cpp of this folder with libFuzzer and the sanitizers, and runs it briefly.

    fuzz.py                     every target, with a fixed seed, as CI does
    fuzz.py NAME [OPTION...]    one target; libFuzzer's options, such as -max_total_time=600,
                                replace the fixed run

A target defines LLVMFuzzerTestOneInput, and lists the files of src that it needs on comment lines
that begin "// Sources:". After a line "// Links the core", all else comes uninstrumented from the
build tree's libcore. Its objects are whole folders, so such a target lists folders, each of which
stands for its sub-folders too. The files in seeds/NAME, if any, are its first inputs.
"""

import fcntl
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
SOURCE = HERE.parent.parent
BUILD = Path(os.environ.get("BUILD", ".")).resolve()
# The fixed run is so short that optimising would cost more than it saves.
LEVEL = "O1" if sys.argv[2:] else "O0"
OUTPUT = BUILD / "test/fuzz/out" / LEVEL
COMPILER = ["clang++", "-std=c++20", f"-{LEVEL}", "-gline-tables-only", "-D_GLIBCXX_ASSERTIONS",
            "-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all"]
INCLUDES = [f"-I{top / folder}" for top in (SOURCE, BUILD)
            for folder in ("src", "src/include", "test", ".")]
# A count and no time limit, so that a loaded machine tries the same inputs.
QUICK_RUN = ["-seed=1", "-runs=1000", "-len_control=0"]
LIMITS = ["-rss_limit_mb=1024", "-malloc_limit_mb=256", "-timeout=20"]


def made_from(source, suffix, options, also=()):
    """Targets share what is compiled, which is kept until something that it includes changes."""
    made = OUTPUT / (os.path.relpath(source, SOURCE).replace("/", "-") + suffix)
    rule = made.with_suffix(".d")
    with made.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if made.exists():
            inputs = [Path(word) for word in rule.read_text().split()[1:] if word != "\\"]
            if all(path.exists() and path.stat().st_mtime <= made.stat().st_mtime
                   for path in [*inputs, *also]):
                return made
        subprocess.run([*COMPILER, *INCLUDES, "-MD", "-MF", rule, *options, source, "-o", made],
                       check=True)
    return made


def units_of(folder):
    """Those that libcore has in the folder and below it."""
    members = subprocess.check_output(["ar", "t", BUILD / ".libs/libcore.a"], text=True).split()
    units = (BUILD / folder.relative_to(SOURCE)).rglob("*.unit.cpp")
    return sorted(unit for unit in units if f"{unit.stem}.o" in members)


def compiled(source):
    common = made_from(SOURCE / "maint/precompiled.hpp", ".pch",
                       ["-fpch-instantiate-templates", "-x", "c++-header"])
    return made_from(source, ".o", ["-include-pch", common, "-c"], also=[common])


def rest_of_core(name, objects, units):
    """The build's own compiler does this link, since the core may be in its format for LTO. It
    must not see clang's objects, or it would count on their copies of inline functions."""
    compiler = re.search(r"^CXX = (.*)", (BUILD / "Makefile").read_text(), re.M)[1].split()
    joined = OUTPUT / f"{name}-joined.o"
    rest = shutil.copy(BUILD / ".libs/libcore.a", OUTPUT / f"{name}-rest.a")
    subprocess.run(["ar", "d", rest, *(f"{unit.stem}.o" for unit in units)], check=True)
    needed = subprocess.check_output(["nm", "--undefined-only", *objects], text=True)
    # GCC 12 crashes if it partitions a partial link of objects with and without LTO.
    subprocess.run([*compiler, "-r", "-flto", "-flto-partition=none", "-flinker-output=nolto-rel",
                    *(f"-Wl,-u,{symbol}" for symbol in re.findall(r" U (\w*tern\w*)", needed)),
                    rest, "-g0", "-o", joined], check=True)
    libraries = re.search(r"^dependency_libs='(.*)'", (BUILD / "libcore.la").read_text(), re.M)
    return [joined, *libraries[1].split()]


def fuzz(name, options):
    target = HERE / f"{name}.cpp"
    sources = [SOURCE / "src" / word for line in target.read_text().splitlines()
               if line.startswith("// Sources:") for word in line.split()[2:]]
    sources = [file for each in sources for file in (units_of(each) if each.is_dir() else [each])]
    program = OUTPUT / name
    inputs = list(map(compiled, [target, *sources]))
    if "// Links the core" in target.read_text():
        inputs += rest_of_core(name, inputs, sources)
    subprocess.run([*COMPILER, *inputs, "-lfmt", "-o", program], check=True)
    seeds = [folder for folder in [HERE / "seeds" / name] if folder.exists()]
    with tempfile.TemporaryDirectory() as corpus:
        run = subprocess.run([program, f"-artifact_prefix={program}-", *LIMITS, *options, corpus,
                              *seeds], stderr=subprocess.PIPE, text=True, errors="replace")
    lines = run.stderr.splitlines()
    print(name, *(lines[-60:] if run.returncode else lines[-2:]), sep="\n  ")
    return run.returncode == 0


def main():
    if not shutil.which("clang++"):
        print("skipped: needs clang++ and libFuzzer (Debian: clang libclang-rt-dev)")
        return 77
    OUTPUT.mkdir(parents=True, exist_ok=True)
    names = sys.argv[1:2] or sorted(path.stem for path in HERE.glob("*.cpp"))
    results = [fuzz(name, sys.argv[2:] or QUICK_RUN) for name in names]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
