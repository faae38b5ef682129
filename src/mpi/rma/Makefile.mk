libcore_la_SOURCES += \
  src/mpi/rma/action.cpp \
  src/mpi/rma/action.hpp \
  src/mpi/rma/active.cpp \
  src/mpi/rma/batch_reader.cpp \
  src/mpi/rma/batch_reader.hpp \
  src/mpi/rma/completion.hpp \
  src/mpi/rma/control.cpp \
  src/mpi/rma/control.hpp \
  src/mpi/rma/courier.cpp \
  src/mpi/rma/courier.hpp \
  src/mpi/rma/epochs.cpp \
  src/mpi/rma/epochs.hpp \
  src/mpi/rma/issue.cpp \
  src/mpi/rma/issue.hpp \
  src/mpi/rma/lifetime.cpp \
  src/mpi/rma/operations.cpp \
  src/mpi/rma/passive.cpp \
  src/mpi/rma/properties.cpp \
  src/mpi/rma/regions.cpp \
  src/mpi/rma/regions.hpp \
  src/mpi/rma/server.cpp \
  src/mpi/rma/server.hpp \
  src/mpi/rma/spares.hpp \
  src/mpi/rma/transfers.hpp \
  src/mpi/rma/window.cpp \
  src/mpi/rma/window.hpp \
  src/mpi/rma/wire.hpp
