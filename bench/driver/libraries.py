"""The MPI libraries under test: how to recognise one, build for it and launch it at its best."""

import functools
import hashlib
import os
import re
import subprocess
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar, Literal, Optional

SOURCES = Path(__file__).resolve().parent.parent / "programs"
WIDE_SOURCES = SOURCES / "wide"
FLAGS = ["-O2", "-D_GNU_SOURCE", "-pthread", "-w"]
FORTRAN_FLAGS = ["-ffree-line-length-none", "-fallow-argument-mismatch"]

Environment = dict[str, str]
Transport = Literal["shm", "tcp", "ofi"]


class BenchError(Exception):
    """A failure whose text is all that the user needs."""


@dataclass(frozen=True)
class Setup:
    """What a job is launched with. Rows with the same setup share their jobs."""

    transport: Transport = "shm"
    ranks: int = 2
    threads: bool = False
    two_cores: bool = False  # confines the ranks, whose threads then outnumber the CPUs
    spins: bool = False  # a peer is not told to yield, even so
    unbound: bool = False  # a peer's ranks are not given a core each
    gpu: bool = False
    shared_malloc: bool = False  # for Tern alone
    wide: str = ""  # the wide benchmark's interface to MPI: c, f08, mpif or python

    @property
    def yields(self) -> bool:
        return self.two_cores and not self.spins


# Every library keeps to loopback.
LOOPBACK = {
    "FI_TCP_IFACE": "lo",
    "FI_NET_IFACE": "lo",
    "FI_SOCKETS_IFACE": "lo",
    "UCX_NET_DEVICES": "lo",
}
OFI_TCP = {"FI_PROVIDER": "tcp"}


@dataclass
class Library:
    product: ClassVar[str]
    name: str
    prefix: Path
    programs: dict[str, list[str]] = field(default_factory=dict)  # by Setup.wide
    wrapper: str = "mpicc"

    def flags(self, setup: Setup) -> list[str]:
        """Options of mpiexec."""
        return []

    def environments(self, setup: Setup) -> dict[str, Environment]:
        """Each way in which the library can run the setup, by a suffix for its column."""
        raise NotImplementedError

    def describe(self, library_version: str) -> str:
        return library_version[:80]

    def title(self, library_version: str) -> str:
        """What a plot calls it: the product and its release."""
        release = re.search(r"\d+\.\d+", library_version)
        return f"{self.product} {release[0]}" if release else self.name

    def command(self, setup: Setup, *arguments: str) -> list[str]:
        cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
        return [
            *(["taskset", "-c", cores] if setup.two_cores else []),
            str(self.prefix / "bin/mpiexec"),
            *self.flags(setup),
            *["-n", str(setup.ranks), *self.programs[setup.wide]],
            *(["--threads"] if setup.threads else []),
            *arguments,
        ]


class Tern(Library):
    def flags(self, setup: Setup) -> list[str]:
        return ["-shared-malloc"] if setup.shared_malloc else []

    def title(self, library_version: str) -> str:
        return "Tern" if self.name == "tern" else self.name

    def describe(self, library_version: str) -> str:
        # Its library version opens with MPICH's, for programs that read the ABI from that.
        facts = re.findall(r"^  (?:version|flags) +(.*)", ask(self.prefix / "bin/tern-info"), re.M)
        return ", built with ".join(facts)

    def environments(self, setup: Setup) -> dict[str, Environment]:
        if setup.transport == "shm":
            return {"": {}}
        # In libfabric 1.17, the provider that is now tcp was called net.
        provider = {"FI_PROVIDER": "tcp,net"} if setup.transport == "ofi" else {}
        return {"": {"TERN_NOLOCAL": "1", "TERN_NETMOD": setup.transport, **provider}}


class Mpich(Library):
    product = "MPICH"

    def flags(self, setup: Setup) -> list[str]:
        return ["-iface", "lo", "-bind-to", "none" if setup.unbound else "core"]

    def environments(self, setup: Setup) -> dict[str, Environment]:
        shared = {
            "MPIR_CVAR_NOLOCAL": str(int(setup.transport != "shm")),
            "MPIR_CVAR_NEMESIS_TCP_NETWORK_IFACE": "lo",
            "MPIR_CVAR_POLLS_BEFORE_YIELD": "0",  # never
        }
        if setup.yields:
            # Its shared-memory collectives spin whatever it is told.
            shared |= {"MPIR_CVAR_POLLS_BEFORE_YIELD": "1", "MPIR_CVAR_DEVICE_COLLECTIVES": "none"}
        if setup.gpu and "--with-cuda" not in ask(self.prefix / "bin/mpichversion", "--configure"):
            return {}
        device = ask(self.prefix / "bin/mpichversion", "--device")
        ways: dict[str, Environment] = {}
        if "ch3" in device and setup.transport != "ofi":
            ways[""] = {}
        if "ofi" in device:
            ways["/ofi"] = {"MPIR_CVAR_CH4_NETMOD": "ofi", **OFI_TCP}
        if "ucx" in device and setup.transport != "ofi":
            layers = "self,sm" if setup.transport == "shm" else "self,tcp"
            ways["/ucx"] = {"MPIR_CVAR_CH4_NETMOD": "ucx", "UCX_TLS": layers}
        return {suffix: shared | way for suffix, way in ways.items()}


class OpenMpi(Library):
    product = "Open MPI"

    def flags(self, setup: Setup) -> list[str]:
        binding = "none" if setup.yields or setup.unbound else "core"
        return ["--allow-run-as-root", "--oversubscribe", "--bind-to", binding]

    def environments(self, setup: Setup) -> dict[str, Environment]:
        shared = {
            "OMPI_MCA_mpi_yield_when_idle": str(int(setup.yields)),
            "OMPI_MCA_btl_tcp_if_include": "lo",
        }
        if setup.transport != "shm":
            shared["OMPI_MCA_osc"] = "^sm"  # Windows would share memory whatever the layers.
        if setup.transport == "ofi":
            provider = "tcp;ofi_rxm"  # It cannot enable an endpoint of the bare provider.
            cm = {"OMPI_MCA_pml": "cm", "OMPI_MCA_mtl": "ofi", "FI_PROVIDER": provider}
            return {"": shared | cm | {"OMPI_MCA_opal_common_ofi_provider_include": provider}}
        layers = "self,sm" if setup.transport == "shm" else "self,tcp"
        ways = {"": {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": layers}}
        if setup.gpu:
            shared["OMPI_MCA_opal_cuda_support"] = "1"
            ways[""]["OMPI_MCA_btl"] += ",smcuda"
            layers += ",cuda"
        if "pml:ucx" in ask(self.prefix / "bin/ompi_info", "--parsable"):
            ways["/ucx"] = {
                "OMPI_MCA_pml": "ucx",
                "OMPI_MCA_pml_ucx_devices": "any",
                "OMPI_MCA_pml_ucx_tls": "any",
                "OMPI_MCA_btl": "self",
                "UCX_TLS": layers,
            }
            if setup.gpu and "coll:ucc" in ask(self.prefix / "bin/ompi_info", "--parsable"):
                on_device = {"OMPI_MCA_coll_ucc_enable": "1", "OMPI_MCA_coll_ucc_priority": "100"}
                ways["/ucc"] = ways["/ucx"] | on_device
        return {suffix: shared | way for suffix, way in ways.items()}


class IntelMpi(Library):
    """Its runtime package has no headers, so it borrows those of a library with MPICH's ABI."""

    product = "Intel MPI"

    def environments(self, setup: Setup) -> dict[str, Environment]:
        shared = {
            "I_MPI_ROOT": str(self.prefix),
            "I_MPI_HYDRA_IFACE": "lo",
            "I_MPI_FABRICS": "shm" if setup.transport == "shm" else "ofi",
            "LD_LIBRARY_PATH": str(self.prefix / "lib"),
            "FI_PROVIDER_PATH": str(self.prefix / "lib"),
            **OFI_TCP,
        }
        if setup.transport != "shm":
            shared["I_MPI_COLL_INTRANODE"] = "pt2pt"  # Collectives would share memory even so.
        if setup.unbound:
            shared["I_MPI_PIN"] = "0"
        if setup.yields:
            shared |= {"I_MPI_THREAD_YIELD": "2", "I_MPI_SPIN_COUNT": "1"}
        return {"": shared}


def recognise(name: str, prefix: Path) -> Library:
    if prefix.name == "mpicc_abi":
        return replace(recognise(name, prefix.parent.parent), wrapper=prefix.name)
    marks = {"tern-info": Tern, "mpichversion": Mpich, "ompi_info": OpenMpi, "impi_info": IntelMpi}
    for mark, kind in marks.items():
        if (prefix / "bin" / mark).exists():
            return kind(name, prefix.resolve())
    raise BenchError(f"{prefix} is not a known MPI: its bin has none of {', '.join(marks)}")


def run(command: list[str], folder: Optional[Path] = None) -> str:
    # conda-forge's wrappers name a compiler that is not installed with them.
    compilers = {"MPICH_CC": "cc", "OMPI_CC": "cc", "MPICH_FC": "gfortran", "OMPI_FC": "gfortran"}
    environment = compilers | dict(os.environ)
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if result.returncode != 0:
        raise BenchError(f"{' '.join(command)} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


@functools.cache
def ask(tool: Path, *options: str) -> str:
    return run([str(tool), *options])


def is_stale(program: Path) -> bool:
    newest = max(source.stat().st_mtime for source in SOURCES.rglob("*"))
    return not program.exists() or program.stat().st_mtime < newest


def build(library: Library, everyone: list[Library], output: Path, wide: str) -> None:
    """Makes the program for setups with that `wide`."""
    compiler = library.prefix / "bin" / library.wrapper
    folder = output / "programs" / hashlib.sha256(bytes(compiler)).hexdigest()[:12]
    program = folder / (f"wide_{wide}" if wide else "mpi_bench")
    if is_stale(program):
        folder.mkdir(parents=True, exist_ok=True)
        compile_and_link(library, everyone, program, wide)
    interpreter = [sys.executable, str(WIDE_SOURCES / "python.py")] if wide == "python" else []
    library.programs[wide] = [*interpreter, str(program)]


def compile_and_link(library: Library, everyone: list[Library], program: Path, wide: str) -> None:
    is_fortran = wide in ("f08", "mpif")
    if wide not in ("", "c") and library.wrapper != "mpicc":
        raise BenchError(f"{library.name} uses the standard ABI, whose rows are in C")
    wrappers = library.prefix / "bin"
    link = [str(wrappers / ("mpifort" if is_fortran else library.wrapper))]
    needed = []
    if isinstance(library, IntelMpi):
        lenders = [other for kind in (Mpich, Tern) for other in everyone if isinstance(other, kind)]
        if not lenders:
            raise BenchError(f"{library.name} has no headers: name an MPICH or a Tern as well")
        wrappers = lenders[0].prefix / "bin"
        link = ["gfortran" if is_fortran else "cc"]
        names = ["mpifort"] * is_fortran + ["mpi"]
        needed = [f"{library.prefix}/lib/lib{name}.so.12" for name in names]
    sources = [source for source in SOURCES.glob("*.c") if source.name != "floors.c"]
    sources += WIDE_SOURCES.glob("*.c" if wide == "c" else "wide.c") if wide else []
    shared = ["-fPIC", "-shared"] if wide == "python" else []
    folder = program.parent
    run([str(wrappers / library.wrapper), *FLAGS, *shared, "-c", *map(str, sources)], folder)
    if is_fortran:
        sources.append(WIDE_SOURCES / "fortran.F90")
        options = ["-DF08"] * (wide == "f08") + FORTRAN_FLAGS
        run([str(wrappers / "mpifort"), *FLAGS, *options, "-c", str(sources[-1])], folder)
    link += [*(source.stem + ".o" for source in sources), *needed, *shared, "-pthread"]
    run([*link, f"-Wl,-rpath,{library.prefix}/lib", "-o", str(program)], folder)


def build_floors(output: Path) -> Path:
    program = output / "programs/floors"
    if is_stale(program):
        program.parent.mkdir(parents=True, exist_ok=True)
        sources = [f"{SOURCES}/{name}.c" for name in ("floors", "commands", "cuda")]
        run(["cc", *FLAGS, *sources, "-o", str(program)])
    return program
