"""The generator and the layer check, on small inputs of their own."""

import re
import sys
import unittest

from support import SOURCE, ScratchTest, attempt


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
        self.assertIn("Orders::native(order)", self.output("api/standard_exports.cpp"))
        self.assertIn("for=colour", self.generate(one="First: enum colour\n").stderr)
        self.assertIn("needs an adapter", self.generate(one="First: MPI_User_function f\n").stderr)

    def test_other_chapters_are_not_rewritten(self):
        self.generate(one="First:\n", two="Second:\n")
        before = (self.scratch / "api/one.cpp").stat().st_mtime_ns
        self.generate(two="Second: comm\n")
        self.assertIn("Comm& comm", self.output("api/two.hpp"))
        self.assertEqual((self.scratch / "api/one.cpp").stat().st_mtime_ns, before)

    def test_untidy_text_gives_the_same_code(self):
        self.generate(one="First: comm, out rank\n")
        tidy = self.output("api/one.cpp")
        result = self.generate(one="\ufeff# note\r\n\r\nFirst:\tcomm, # why\r\n\tout  rank \r\n")
        self.assertEqual((result.returncode, self.output("api/one.cpp")), (0, tidy))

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
    def check(self, source):
        return attempt(sys.executable, SOURCE / "maint/check-layers", source)

    def test_the_tree_keeps_to_its_layers(self):
        result = self.check(SOURCE / "src")
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_each_kind_of_breach_is_reported(self):
        self.write("mpid/ch3/fine.cpp", '#include "mpid/nemesis/a.hpp"\n#include <vector>\n')
        self.write("util/upward.hpp", '#include "comm/comm.hpp"\n')
        self.write("pm/sideways.cpp", '#include "datatype/op.hpp"\n')
        self.write("coll/public.cpp", "#include <mpi.h>\n")
        self.write("comm/relative.cpp", '#include "../coll/coll.hpp"\n')
        self.write("other/stray.cpp", "")
        result = self.check(self.scratch)
        named = {line.split(".cpp")[0].split(".hpp")[0] for line in result.stderr.splitlines()}
        breaches = ["util/upward", "pm/sideways", "coll/public", "comm/relative", "other/stray"]
        self.assertEqual(named, {f"{self.scratch}/{name}" for name in breaches})
        self.assertEqual(result.returncode, 1)


if __name__ == "__main__":
    unittest.main()
