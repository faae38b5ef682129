# Read after a build tree's Makefile by maint/lint. The target tidy runs clang-tidy on FILES, and
# alone compiles each of them by itself.

# Every program's preprocessor flags together, so that one rule serves them all.
LINT_FLAGS = $(DEFS) -I. $(foreach name,$(filter %_CPPFLAGS,$(.VARIABLES)),$($(name)))
OF_STANDARD_ABI = $(filter test/binding/standard/%,$(FILES))
STANDARD_ABI = -include src/include/tern/abi/mpi.h

TIDY = $(PYTHON) $(srcdir)/maint/tidy.py $(UNITS:=.cpp) -- $1 -- $(LINT_FLAGS) \
  -fno-caret-diagnostics
tidy: $(BUILT_SOURCES) $(UNITS:=.cpp)
	$(call TIDY,$(filter-out $(OF_STANDARD_ABI),$(FILES)))
	$(call TIDY,$(OF_STANDARD_ABI)) $(STANDARD_ABI)

# The fuzzers are in no unit, and need clang's headers.
EXISTING = $(foreach file,$(FILES),$(if $(wildcard $(srcdir)/$(file)),$(file)))
alone: $(addsuffix .alone,$(filter-out test/fuzz/%,$(filter %.cpp %.hpp,$(EXISTING))))
%.alone: % $(BUILT_SOURCES)
	$(CXX) $(LINT_FLAGS) $(AM_CXXFLAGS) $(CXXFLAGS) -w -fsyntax-only -x c++ $< \
	  $(if $(filter $*,$(OF_STANDARD_ABI)),$(STANDARD_ABI))
