libcore_la_SOURCES += src/mpi/state.hpp

include src/mpi/arguments/Makefile.mk
include src/mpi/environment/Makefile.mk
include src/mpi/errors/Makefile.mk
include src/mpi/hangs/Makefile.mk
include src/mpi/info/Makefile.mk
include src/mpi/memory/Makefile.mk
include src/mpi/interop/Makefile.mk
include src/mpi/io/Makefile.mk
include src/mpi/pt2pt/Makefile.mk
include src/mpi/datatype/Makefile.mk
include src/mpi/collective/Makefile.mk
include src/mpi/communicator/Makefile.mk
include src/mpi/attributes/Makefile.mk
include src/mpi/session/Makefile.mk
include src/mpi/stream/Makefile.mk
include src/mpi/tools/Makefile.mk
include src/mpi/topology/Makefile.mk
include src/mpi/dynamic/Makefile.mk
include src/mpi/partitioned/Makefile.mk
include src/mpi/rma/Makefile.mk
