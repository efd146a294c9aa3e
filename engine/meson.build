subdir('sync')
subdir('locate')
subdir('machine')
subdir('replay')

library_sources += files(
  'budget.c',
  'collect.c',
  'convert.c',
  'demangled.c',
  'dso.c',
  'dso_calls.c',
  'engine.c',
  'facts.c',
  'jit.c',
  'listing.c',
  'loader.c',
  'lookup.c',
  'names.c',
  'process_maps.c',
  'reading.c',
  'registry.c',
  'replaced.c',
  'resolve.c',
  'spaces.c',
  'update.c',
  'waiting.c',
)
