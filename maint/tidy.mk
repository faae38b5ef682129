# Read after a build tree's Makefile by maint/lint: the target tidy runs clang-tidy on FILES.

# Every program's preprocessor flags together, so that one rule serves them all.
TIDY_FLAGS = $(DEFS) -I. $(foreach name,$(filter %_CPPFLAGS,$(.VARIABLES)),$($(name))) \
  -fno-caret-diagnostics

TIDY = $(PYTHON) $(srcdir)/maint/tidy.py
OF_STANDARD_ABI = $(filter test/binding/standard/%,$(FILES))

tidy: $(BUILT_SOURCES)
	$(TIDY) $(addprefix $(srcdir)/,$(filter-out $(OF_STANDARD_ABI),$(FILES))) -- $(TIDY_FLAGS)
	$(TIDY) $(addprefix $(srcdir)/,$(OF_STANDARD_ABI)) -- $(TIDY_FLAGS) \
	  -include src/include/tern/abi/mpi.h
