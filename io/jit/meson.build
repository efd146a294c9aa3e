library_sources += files(
  'files.c',
  'lines.c',
)
