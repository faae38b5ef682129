EXTRA_DIST += \
  test/models/bias.pml \
  test/models/doorbell.pml \
  test/models/loan.pml \
  test/models/memory.pml \
  test/models/queue.pml \
  test/models/reply_slot.pml \
  test/models/ring.pml \
  test/models/test_models.py \
  test/models/tests.cmake
