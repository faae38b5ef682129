EXTRA_DIST += \
  .clang-format \
  .clang-tidy \
  examples/latency.c \
  maint/check-layers \
  maint/check-release \
  maint/common.sh \
  maint/debian-package \
  maint/lint \
  maint/lint.mk \
  maint/packages.txt \
  maint/precompiled.hpp \
  maint/quickstart \
  maint/test \
  maint/tidy.py \
  maint/units.mk

# One precompiled header serves programs and libraries only if both are position-independent.
AM_CXXFLAGS += -fPIC -include precompiled.hpp -fpch-preprocess
BUILT_SOURCES += precompiled.hpp.gch
CLEANFILES += precompiled.hpp precompiled.hpp.gch
precompiled.hpp.gch: maint/precompiled.hpp config.status
	$(AM_V_GEN)cp -fp $(srcdir)/maint/precompiled.hpp .
	@$(subst -include precompiled.hpp,,$(CXXCOMPILE)) -c precompiled.hpp -o $@
