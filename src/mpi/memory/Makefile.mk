libcore_la_SOURCES += \
  src/mpi/memory/block_pool.cpp \
  src/mpi/memory/block_pool.hpp \
  src/mpi/memory/fork_copy.cpp \
  src/mpi/memory/fork_copy.hpp \
  src/mpi/memory/joint_file.cpp \
  src/mpi/memory/joint_file.hpp \
  src/mpi/memory/kinds.cpp \
  src/mpi/memory/kinds.hpp \
  src/mpi/memory/room.cpp \
  src/mpi/memory/room.hpp \
  src/mpi/memory/shared_malloc.cpp \
  src/mpi/memory/shared_malloc.hpp \
  src/mpi/memory/slab.cpp \
  src/mpi/memory/slab.hpp \
  src/mpi/memory/slab_store.cpp \
  src/mpi/memory/slab_store.hpp \
  src/mpi/memory/user_heap.cpp \
  src/mpi/memory/user_heap.hpp
