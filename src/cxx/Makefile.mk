EXTRA_DIST += %D%/exports.map

lib_LTLIBRARIES += lib/libmpicxx.la
lib_libmpicxx_la_SOURCES = \
  %D%/callbacks.cpp \
  %D%/communicators.hpp \
  %D%/constants.cpp \
  %D%/functions.cpp \
  %D%/objects.hpp \
  %D%/windows_and_files.hpp
# Programs have inline members of the same names, which must not take the place of these.
lib_libmpicxx_la_CXXFLAGS = -std=c++20 -fvisibility-inlines-hidden $(WARNING_FLAGS)
lib_libmpicxx_la_LDFLAGS = $(COMPANION_FLAGS) -Wl,--version-script=$(srcdir)/%D%/exports.map
EXTRA_lib_libmpicxx_la_DEPENDENCIES = lib/libmpi.la %D%/exports.map

LIB_LINKS += libmpichcxx.so:libmpicxx.so.12 libmpichcxx.so.12:libmpicxx.so.12
LINKED_LIBS += libmpicxx.so libmpicxx.so.12
