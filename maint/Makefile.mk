EXTRA_DIST += \
  .clang-format \
  .clang-tidy \
  examples/latency.c \
  maint/check-layers \
  maint/common.sh \
  maint/lint \
  maint/packages.txt \
  maint/quickstart \
  maint/test \
  maint/tidy.mk
