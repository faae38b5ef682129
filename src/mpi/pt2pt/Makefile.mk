libcore_la_SOURCES += \
  src/mpi/pt2pt/buffered.cpp \
  src/mpi/pt2pt/buffered.hpp \
  src/mpi/pt2pt/completion.cpp \
  src/mpi/pt2pt/exchange.cpp \
  src/mpi/pt2pt/generalized.cpp \
  src/mpi/pt2pt/persistent.cpp \
  src/mpi/pt2pt/probe.cpp \
  src/mpi/pt2pt/queue_status.cpp \
  src/mpi/pt2pt/requests.cpp \
  src/mpi/pt2pt/requests.hpp \
  src/mpi/pt2pt/send_buffer.cpp \
  src/mpi/pt2pt/send_buffer.hpp \
  src/mpi/pt2pt/send_receive.cpp \
  src/mpi/pt2pt/status.cpp \
  src/mpi/pt2pt/status.hpp \
  src/mpi/pt2pt/transfer_query.cpp \
  src/mpi/pt2pt/watched.cpp
