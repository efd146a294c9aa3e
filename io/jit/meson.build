library_sources += files(
  'files.c',
)
