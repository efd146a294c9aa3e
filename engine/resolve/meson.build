library_sources += files(
  'chains.c',
  'collect.c',
  'convert.c',
  'dso_calls.c',
  'levels.c',
  'line_holds.c',
  'listing.c',
  'lookup.c',
  'names.c',
  'resolve.c',
  'samples.c',
  'waiting.c',
)
