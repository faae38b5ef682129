EXTRA_DIST += \
  %D%/checks.f90 \
  %D%/components.F90 \
  %D%/gpu.f90 \
  %D%/header.f \
  %D%/mixed.c \
  %D%/mixed.f90 \
  %D%/modern.f90 \
  %D%/module.f90 \
  %D%/optimised.F90 \
  %D%/plugin.F90 \
  %D%/plugins.c \
  %D%/rows.f90 \
  %D%/sections.f90 \
  %D%/test_fortran.py \
  %D%/tests.cmake
