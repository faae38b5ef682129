/* Programs look here for extensions, such as MPIX_CUDA_AWARE_SUPPORT. Tern's are in mpi.h. */
#include <mpi.h>
