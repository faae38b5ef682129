lib_LTLIBRARIES += lib/libtern_malloc.la
lib_libtern_malloc_la_SOURCES = %D%/heap.h %D%/malloc.c
lib_libtern_malloc_la_LIBADD = -ldl -lpthread
lib_libtern_malloc_la_LDFLAGS = $(MPI_LIBRARY_FLAGS) -version-info 1:0:0
LINKED_LIBS += libtern_malloc.so libtern_malloc.so.1

# It is loaded into shells and compilers too, so it brings no sanitizer or other library with it.
MALLOC_TARGETS = lib/libtern_malloc.la $(lib_libtern_malloc_la_OBJECTS)
$(MALLOC_TARGETS): private CFLAGS += -fno-builtin -fno-sanitize=all
$(MALLOC_TARGETS): private LIBS =
