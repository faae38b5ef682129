"""Tern against Debian's MPICH: the same constants, layouts and prototypes, and its binaries run."""

import re
import shutil
import sys
import unittest

from support import BUILD, RING, RING_OUTPUT, SANITIZE, ScratchTest, run, run_two_ranks
from support import declared_functions, exported_names, preprocessed_header

MPICH = "mpicc.mpich"
# Debian 12's MPICH has MPI 4.0, and was built without some Fortran types.
MAY_DIFFER = {
    *"MPI_VERSION MPI_SUBVERSION MPI_BUFFER_AUTOMATIC MPI_COMM_TYPE_RESOURCE_GUIDED".split(),
    *"MPI_COMBINER_VALUE_INDEX MPI_ERR_ERRHANDLER MPI_T_ERR_NOT_ACCESSIBLE".split(),
    *"MPI_T_BIND_MPI_SESSION MPI_INTEGER16 MPI_REAL2 MPI_COMPLEX4".split(),
    *"MPI_ERR_ABI MPI_LOGICAL1 MPI_LOGICAL2 MPI_LOGICAL4 MPI_LOGICAL8 MPI_LOGICAL16".split(),
    *"MPIX_CUDA_AWARE_SUPPORT MPIX_STREAM_NULL".split(),
}
# Names in MPICH's header that are not the standard's.
ITS_OWN = re.compile(r"MPI_(T_\w+_INVALID|LAST_FUNC_T|FILE_DEFINED|PROTO_H_INCLUDED)")


class MpichAbi(ScratchTest):
    def evaluate(self, compiler, expressions):
        lines = [f'printf("%ld\\n", (long)({expression}));' for expression in expressions]
        headers = "".join(f"#include <{name}.h>\n" for name in ("mpi", "stddef", "stdio"))
        source = self.write("values.c", headers + "int main(void) {\n" + "\n".join(lines) + "}\n")
        run(compiler, *SANITIZE, source, "-o", self.scratch / "values")
        return dict(zip(expressions, run(self.scratch / "values").split()))

    def test_constants_and_layouts_are_equal(self):
        text = (BUILD / "include/tern/mpi_defs.h").read_text()
        names = re.findall(r"^#define (MPIX?_\w+) (?!MPIR_Dup_fn)", text, re.MULTILINE)
        names += re.findall(r"MPI_T_(?:CB|SOURCE)_[A-Z_]+", text)
        expressions = sorted(set(names) - MAY_DIFFER)
        types = re.findall(r"^(?:typedef [^(\n]*|}) (MPI_\w+);", text, re.MULTILINE)
        expressions += [f"sizeof({name})" for name in types if not re.search("_f(n|unc)", name)]
        for structure in ("MPI_Status", "MPI_F08_status"):
            for member in "count_lo count_hi_and_cancelled MPI_SOURCE MPI_TAG MPI_ERROR".split():
                expressions.append(f"offsetof({structure}, {member})")
        self.assertGreater(len(expressions), 300)
        self.maxDiff = None
        ours = self.evaluate(BUILD / "bin/mpicc", expressions)
        self.assertEqual(ours, self.evaluate(MPICH, expressions))

    def test_none_of_its_constants_is_missing(self):
        def constants(wrapper):
            text = preprocessed_header(wrapper, "-dD")
            return set(re.findall(r"(?:#define |^ +|[{,] )(MPI_[A-Z0-9_]+)\b", text, re.MULTILINE))

        theirs = constants(MPICH)
        self.assertGreater(len(theirs), 300)
        missing = theirs - constants(BUILD / "bin/mpicc")
        missing -= {f"{name.upper()}_T" for name in declared_functions(preprocessed_header(MPICH))}
        self.assertEqual({name for name in missing if not ITS_OWN.fullmatch(name)}, set())

    def test_none_of_its_standard_functions_is_missing(self):
        theirs = {n for n in declared_functions(preprocessed_header(MPICH)) if "MPIX_" not in n}
        self.assertGreater(len(theirs), 1000)
        self.assertEqual(theirs - set(exported_names(BUILD / "lib/libmpi.so.12")), set())

    def test_prototypes_agree(self):
        # MPICH 4.0 lacks a const in the first four, and has macros for the handle conversions.
        exempt = re.compile(
            r"MPI_(Address|Type_hindexed|Type_struct|Pready_list|(?!Status)\w+_(c2f|f2c))\("
        )
        header = (BUILD / "include/tern/mpi_functions.h").read_text()
        ours = re.findall(r"^TERN_PUBLIC (.*)", header, re.MULTILINE)
        lines = [line for line in ours if not exempt.search(line)]
        lines = [line for line in lines if not re.search("MPIX_(Queue|Stream)", line)]
        self.assertGreater(len(lines), 1000)
        source = self.write("both.c", "\n".join(["#include <mpi.h>", *lines]))
        run(MPICH, "-w", "-c", source, cwd=self.scratch)

    def test_its_binaries_run_on_tern(self):
        program = self.scratch / "ring"
        run(MPICH, *SANITIZE, RING, "-o", program)
        self.assertIn("[libmpich.so.12]", run("readelf", "--dynamic", program))
        self.assertEqual(run_two_ranks(program, LD_LIBRARY_PATH=BUILD / "lib"), RING_OUTPUT)


if __name__ == "__main__":
    if shutil.which(MPICH) is None:
        print(f"{MPICH} is missing (Debian: libmpich-dev)")
        sys.exit(77)
    unittest.main()
