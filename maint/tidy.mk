# Read after a build tree's Makefile by maint/lint: the target tidy/FILE runs clang-tidy on FILE.

# Every program's preprocessor flags together, so that one rule serves them all.
TIDY_FLAGS = $(DEFS) -I. $(foreach name,$(filter %_CPPFLAGS,$(.VARIABLES)),$($(name))) \
  -fno-caret-diagnostics

tidy/test/binding/standard/%: TIDY_FLAGS += -include src/include/tern/abi/mpi.h

tidy/%.cpp: $(BUILT_SOURCES)
	clang-tidy --quiet $(srcdir)/$*.cpp -- -std=c++20 $(TIDY_FLAGS)

tidy/%.c: $(BUILT_SOURCES)
	clang-tidy --quiet $(srcdir)/$*.c -- -D_GNU_SOURCE $(TIDY_FLAGS)
