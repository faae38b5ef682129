EXTRA_DIST += \
  bench/compare \
  bench/driver/__init__.py \
  bench/driver/entrants.py \
  bench/driver/job.py \
  bench/driver/libraries.py \
  bench/driver/plots.py \
  bench/driver/report.py \
  bench/driver/results.py \
  bench/driver/rows.py \
  bench/driver/session.py \
  bench/driver/targets.py \
  bench/driver/wide.py \
  bench/programs/collectives.c \
  bench/programs/commands.c \
  bench/programs/commands.h \
  bench/programs/company.c \
  bench/programs/cuda.c \
  bench/programs/cuda.h \
  bench/programs/files.c \
  bench/programs/floors.c \
  bench/programs/gpu.c \
  bench/programs/kernels.h \
  bench/programs/mpi_main.c \
  bench/programs/one_sided.c \
  bench/programs/overlap.c bench/programs/point_to_point.c \
  bench/programs/processes.c \
  bench/programs/threads.c \
  bench/programs/wide
