EXTRA_DIST += \
  %D%/slurm.py \
  %D%/test_client.py \
  %D%/test_foreign.py \
  %D%/tests.cmake
