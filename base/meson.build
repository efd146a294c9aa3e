library_sources += files(
  'arena.c',
  'build_id.c',
  'hash.c',
  'result.c',
  'sort.c',
  'strings.c',
  'symbol.c',
  'text.c',
  'vec.c',
)
