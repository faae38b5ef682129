lib_LTLIBRARIES += lib/libtern_malloc.la
lib_libtern_malloc_la_SOURCES = %D%/heap.h %D%/malloc.c
lib_libtern_malloc_la_LIBADD = -ldl -lpthread
lib_libtern_malloc_la_LDFLAGS = $(MPI_LIBRARY_FLAGS) -version-info 1:0:0
LINKED_LIBS += libtern_malloc.so libtern_malloc.so.1

# It is loaded into shells and compilers too, so it brings no sanitizer or other library with it.
# Named by a variable, or Automake would take these lines for the library's rule.
MALLOC_LIBRARY = lib/libtern_malloc.la
$(MALLOC_LIBRARY): private CFLAGS := $(filter-out $(SANITIZE),$(CFLAGS))
$(MALLOC_LIBRARY): private LIBS =
$(lib_libtern_malloc_la_OBJECTS): private CFLAGS += -fno-builtin -fno-sanitize=all
