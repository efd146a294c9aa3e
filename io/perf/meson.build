library_sources += files(
  'event_type.c',
  'file.c',
  'meta.c',
  'order.c',
  'reader.c',
  'records.c',
  'stream.c',
)
