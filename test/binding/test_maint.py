"""The generator and the layer check, on small inputs of their own."""

import re
import sys
import unittest

from support import BUILD, SOURCE, ScratchTest, attempt, run

ENTRY_POINTS = "binding/generated/one.cpp"


class Generator(ScratchTest):
    def generate(self, **chapters):
        for name, text in chapters.items():
            self.write(f"table/{name}.txt", text)
        script = SOURCE / "maint/generator/generate.py"
        return attempt(sys.executable, "-B", script, self.scratch / "table", self.scratch)

    def output(self, name):
        return (self.scratch / name).read_text()

    def test_one_row_gives_six_functions_and_one_implementation(self):
        self.generate(one="Bcast forms large: inout data buffer/count/datatype, root, comm\n")
        forms = ["MPI_Bcast", "MPI_Ibcast", "MPI_Bcast_init"]
        expected = [form + twin for form in forms for twin in ("", "_c")]
        header = self.output("include/tern/mpi_functions.h")
        self.assertEqual(re.findall(r"int (MPI_\w+)", header), expected)
        self.assertEqual(self.output("api/one.hpp").count("bcast("), 1)

    def test_what_the_standard_abi_cannot_translate_is_refused(self):
        self.write("table/standard_abi.def", "orders for=order: MPI_ORDER_C 12\n")
        self.assertEqual(self.generate(one="First: enum order\n").stderr, "")
        exports = self.output("binding/generated/standard_exports.cpp")
        self.assertIn("Orders::native(order)", exports)
        self.assertIn("for=colour", self.generate(one="First: enum colour\n").stderr)
        self.assertIn("needs an adapter", self.generate(one="First: MPI_User_function f\n").stderr)

    def test_other_chapters_are_not_rewritten(self):
        self.generate(one="First:\n", two="Second:\n")
        before = (self.scratch / ENTRY_POINTS).stat().st_mtime_ns
        self.generate(two="Second: comm\n")
        self.assertIn("Comm& comm", self.output("api/two.hpp"))
        self.assertEqual((self.scratch / ENTRY_POINTS).stat().st_mtime_ns, before)

    def test_untidy_text_gives_the_same_code(self):
        self.generate(one="First: comm, out rank\n")
        tidy = self.output(ENTRY_POINTS)
        result = self.generate(one="\ufeff# note\r\n\r\nFirst:\tcomm, # why\r\n\tout  rank \r\n")
        self.assertEqual((result.returncode, self.output(ENTRY_POINTS)), (0, tidy))

    def test_a_bad_row_is_named_with_its_line(self):
        for row, cause in {
            "Send: nonsense": "'nonsense' is not a kind",
            "Send huge: comm": "'huge' is not one of the marks",
            "Send: data buf": "buffer/count/type",
            "Send: comm a b": "'comm a b' is not",
            "Send: dest": "needs a comm",
            "Send comm": "a row is",
            ": comm": "a row is",
            "Send = Missing": "MPI_Missing is not defined above",
            "First:": "MPI_First is defined twice",
        }.items():
            with self.subTest(row):
                result = self.generate(one=f"First:\n{row}\n")
                self.assertEqual(result.returncode, 1)
                self.assertIn("one.txt:2: ", result.stderr)
                self.assertIn(cause, result.stderr)


class Layers(ScratchTest):
    def check(self, source, build):
        return attempt(sys.executable, SOURCE / "maint/check-layers", "--source", source, build)

    def complaints(self, **files):
        """What the check says of these files; "__" stands for "/". Each is compiled too."""
        self.write("docs/architecture.md", (SOURCE / "docs/architecture.md").read_text())
        for name, text in files.items():
            path = f"src/{name.replace('__', '/')}"
            self.write(f"{path}.cpp", text)
            if "#include" not in text:
                run("g++", "-c", f"{path}.cpp", "-o", self.write(f"build/{path}.o", ""),
                    cwd=self.scratch)
        result = self.check(self.scratch, self.scratch / "build")
        self.assertEqual(result.returncode, 1)
        return result.stderr

    def breaches(self, **files):
        return set(re.findall(r"^src/\S*?(\w+)\.(?:cpp|o):", self.complaints(**files), re.M))

    def test_the_tree_keeps_to_its_layers(self):
        result = self.check(SOURCE, BUILD)
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_each_kind_of_bad_include_is_reported(self):
        for header in ("comm/comm.hpp", "datatype/op.hpp", "coll/coll.hpp", "include/mpi.h"):
            self.write(f"src/{header}", "")
        self.write("build/src/binding/generated/native.hpp", "")
        self.assertEqual(self.breaches(
            mpid__ch3__fine='#include "datatype/op.hpp"\n#include <vector>\n',
            util__upward='#include "comm/comm.hpp"\n',
            pm__sideways='#include "datatype/op.hpp"\n',
            coll__public="#include <mpi.h>\n",
            comm__relative='#include "../coll/coll.hpp"\n',
            mpi__generated='#include "binding/generated/native.hpp"\n',
            other__stray="",
        ), {"upward", "sideways", "public", "relative", "generated", "stray"})

    def test_what_is_declared_low_and_defined_high_is_reported(self):
        self.assertEqual(self.breaches(
            util__base="void base() {}",
            comm__caller="void base(), above(); void caller() { base(); above(); }",
            coll__above="void caller(); void above() { caller(); }",
            binding__exports='extern "C" void MPI_Barrier() {}',
            mpi__public='extern "C" void MPI_Barrier(); void a() { MPI_Barrier(); }',
            fortran__public_too='extern "C" void MPI_Barrier(); void b() { MPI_Barrier(); }',
        ), {"caller", "public"})

    def test_a_cycle_of_modules_is_shown_as_a_path(self):
        for header in ("a", "c"):
            self.write(f"src/util/{header}.hpp", "")
        self.write("src/util/b.hpp", '\n#include "c.hpp"\n')
        self.assertEqual(self.complaints(
            util__a='#include "util/a.hpp"\n#include "util/b.hpp"\n',
            util__c='#include "util/a.hpp"\n',
            util__above='#include "util/a.hpp"\n#include "util/c.hpp"\n',
            util__alone="",
        ).splitlines(), [
            "a cycle: src/util/a -> src/util/b -> src/util/c -> src/util/a",
            "  src/util/a.cpp:2 includes src/util/b.hpp",
            "  src/util/b.hpp:2 includes src/util/c.hpp",
            "  src/util/c.cpp:1 includes src/util/a.hpp"])

    def test_a_cycle_of_folders_is_shown_though_their_modules_form_none(self):
        self.write("src/mpi/io/file.hpp", "")
        self.write("build/src/api/io.hpp", '#include "mpi/io/file.hpp"\n')
        self.assertEqual(self.complaints(
            mpi__rma__inner__user='#include "api/io.hpp"\n',
            mpi__rma__window="void lock() {}",
            mpi__io__arbiter="void lock(); void turn() { lock(); }",
        ).splitlines(), [
            "a cycle: src/mpi/io/ -> src/mpi/rma/ -> src/mpi/io/",
            "  src/mpi/io uses lock(), of src/mpi/rma",
            "  src/mpi/rma/inner/user.cpp:1 includes src/mpi/io/file.hpp, through src/api/io.hpp"])


if __name__ == "__main__":
    unittest.main()
