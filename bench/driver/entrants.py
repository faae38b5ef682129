"""Who takes part in a row: each way of running each library, and the floors."""

from dataclasses import dataclass, field, replace
from typing import Optional

from driver.libraries import Environment, Library, Setup, Tern
from driver.rows import FLOOR, Row, Variant


@dataclass(eq=False)
class Entrant:
    """One column of the rows that share a job. Without a library, it is the floors."""

    column: str
    library: Optional[Library] = None
    setup: Setup = Setup(ranks=1)
    environment: Environment = field(default_factory=dict)
    variant: Variant = Variant("")
    out: bool = False  # of all these rows
    out_from: dict[str, int] = field(default_factory=dict)  # a row's name, and a size
    kernels: Optional[set[str]] = None  # those that its program has, if it may lack some

    def takes_part(self, row: Row, size: int) -> bool:
        if self.out or (self.kernels is not None and row.kernel not in self.kernels):
            return False
        return size < self.out_from.get(row.name, size + 1)

    def may_be_hopeless(self) -> bool:
        """A peer that spins on a shared core needs time slices for each message."""
        return self.setup.two_cores and not isinstance(self.library, Tern)


def entrants_for(rows: list[Row], libraries: list[Library]) -> list[Entrant]:
    """The rows have one setup, and the same variants and choice of peers."""
    row = rows[0]
    if row.setup.wide:
        libraries = [each for each in libraries if row.setup.wide in each.programs]
    terns: list[Library] = [each for each in libraries if isinstance(each, Tern)]
    peers = [each for each in libraries if each not in terns and row.peers]
    if row.variants:
        # The variants are compared within the first Tern. A peer's are shown beside them.
        return [
            Entrant(
                (f"{library.name}{way}: " if library in peers else "") + variant.name,
                library, setup, environment | variant.environment(), variant,
            )
            for library in terns[:1] + peers
            for variant in row.variants
            for setup in [replace(row.setup, ranks=variant.ranks, threads=variant.threads)]
            for way, environment in library.environments(setup).items()
        ]
    entrants = []
    for library in libraries if row.peers else terns:
        setups = {"": row.setup}
        if row.setup.threads and row.setup.two_cores and library not in terns:
            # Threads that spin can do better than ones that yield: a pair keeps its time slice.
            setups["/spin"] = replace(row.setup, spins=True)
        entrants += [
            Entrant(library.name + way + waiting, library, setup, environment)
            for waiting, setup in setups.items()
            for way, environment in library.environments(setup).items()
        ]
    return entrants + [Entrant(FLOOR)] * any(row.floor for row in rows)
