EXTRA_DIST += \
  .clang-format \
  .clang-tidy \
  examples/latency.c \
  maint/check-layers \
  maint/check-release \
  maint/common.sh \
  maint/debian-package \
  maint/lint \
  maint/packages.txt \
  maint/precompiled.hpp \
  maint/quickstart \
  maint/test \
  maint/tidy.mk \
  maint/tidy.py \
  maint/units.mk

# `make PRECOMPILE=yes` nearly halves the build's time. One precompiled header serves programs and
# libraries only if both are position-independent.
PRECOMPILED = $(if $(PRECOMPILE),precompiled.hpp.gch)
USE_PRECOMPILED = $(if $(PRECOMPILE),-include precompiled.hpp)
AM_CXXFLAGS += $(if $(PRECOMPILE),-fPIC) $(USE_PRECOMPILED)
BUILT_SOURCES += $(PRECOMPILED)
CLEANFILES += precompiled.hpp precompiled.hpp.gch
precompiled.hpp.gch: maint/precompiled.hpp
	$(AM_V_GEN)cp -f $(srcdir)/maint/precompiled.hpp .
	@$(subst $(USE_PRECOMPILED),,$(CXXCOMPILE)) precompiled.hpp -o $@
