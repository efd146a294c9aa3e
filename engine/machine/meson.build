library_sources += files(
  'kernel.c',
  'kernel_check.c',
)
