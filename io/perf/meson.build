library_sources += files(
  'event_type.c',
  'file.c',
  'made_up.c',
  'meta.c',
  'order.c',
  'reader.c',
  'records.c',
  'registers.c',
  'sample.c',
  'scan.c',
  'stream.c',
)
