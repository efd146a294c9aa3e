library_sources += files(
  'head.c',
  'lines.c',
  'records.c',
  'spans.c',
  'unit_writer.c',
)
