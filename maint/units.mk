# Most of a build's time would go on reading headers. So the C++ files that a target has in one
# folder are compiled as one generated unit, which includes them. They share its private names.
# Automake's rule for each file remains: `make src/util/parse.lo`.

cxx_sources = $(filter %.cpp,$($1_SOURCES) $(nodist_$1_SOURCES))
# A file's group is its folder. With link-time optimisation, Makefile.am's lists have a say.
folder_of = $(or $(strip $(foreach top,$(JOINED_FOLDERS),$(if $(filter $(top)%,$1),$(top)))),$(strip \
  $(dir $1)))
class_of = $(if $(filter $(COLD_FILES),$1),cold.,$(if $(filter $(FINAL_FILES),$1),final.))
group_of = $(if $(LTO_FLAGS),$(call folder_of,$1)$(call class_of,$1),$(dir $1))
groups_of = $(sort $(foreach file,$1,$(call group_of,$(file))))
in_group = $(foreach file,$2,$(if $(filter $1,$(call group_of,$(file))),$(file)))
included_by = $(filter %.cpp,$(subst ", ,$(file <$1)))
differ = $(filter-out $1,$2)$(filter-out $2,$1)
# Automake may put the target's name before an object's.
objects_of = $(foreach file,$1,$(file:.cpp=$2) $(dir $(file))%-$(notdir $(file:.cpp=$2)))

# $(call unit,TARGET,GROUP). Libtool wants a library's objects to differ in more than their folders.
unit = $(call unit_rules,$1,$(dir $2)$1.$(subst /,.,$2)unit,$(strip \
  $(call in_group,$2,$(call cxx_sources,$1))),$(if $(filter %_la,$1),.lo,.o))

# $(call unit_rules,TARGET,UNIT,SOURCES,OBJECT_SUFFIX)
define unit_rules
UNITS += $2
$1_OBJECTS := $(filter-out $(call objects_of,$3,$4),$($1_OBJECTS)) $2$4
$2$4: private AM_CPPFLAGS := $$(or $$($1_CPPFLAGS),$$(AM_CPPFLAGS))
$2$4: private AM_CXXFLAGS := $$(or $$($1_CXXFLAGS),$$(AM_CXXFLAGS))
$2$4: $3 precompiled.hpp.gch
$2.cpp: $(if $(call differ,$3,$(call included_by,$2.cpp)),changed-unit)
	@$$(MKDIR_P) $$(@D)
	@printf '#include "%s"\n' $3 >$$@
endef

TARGETS := $(subst -,_,$(subst .,_,$(subst /,_,$(LTLIBRARIES) $(check_LTLIBRARIES) $(PROGRAMS) \
  $(check_PROGRAMS))))
$(foreach target,$(TARGETS),$(foreach group,$(call groups_of,$(call cxx_sources,$(target))), \
  $(eval $(call unit,$(target),$(group)))))
.PHONY: changed-unit

COLD_LEVEL := $(if $(filter -O2 -O3,$(CXXFLAGS)),-O1)
%.final.unit.o %.final.unit.lo: private CXXFLAGS += -fno-lto
%.cold.unit.o %.cold.unit.lo: private CXXFLAGS += -fno-lto $(COLD_LEVEL)

# Automake's own tracking would have configure write a file for each source.
%.o %.lo: private CFLAGS += -MD -MP -MT $@ -MF $@.d
%.o %.lo: private CXXFLAGS += -MD -MP -MT $@ -MF $@.d
DEPENDENCY_FILES := $(wildcard $(foreach target,$(TARGETS),$($(target)_OBJECTS:=.d)))
include $(DEPENDENCY_FILES)
CLEANFILES += $(UNITS:=.cpp) $(DEPENDENCY_FILES)

# Only here, since the compiler wrappers take CXX as it is.
%.o %.lo %.gch: private CXX := $(CCACHE) $(CXX)
export CCACHE_SLOPPINESS = pch_defines,time_macros
export CCACHE_DEPEND = 1

.DEFAULT_GOAL := all
