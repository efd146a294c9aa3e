library_sources += files(
  'collect.c',
  'convert.c',
  'dso_calls.c',
  'listing.c',
  'lookup.c',
  'names.c',
  'resolve.c',
  'samples.c',
  'waiting.c',
)
