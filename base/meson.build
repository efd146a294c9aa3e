library_sources += files(
  'arena.c',
  'build_id.c',
  'hash.c',
  'large.c',
  'line_draft.c',
  'result.c',
  'sort.c',
  'strings.c',
  'symbol.c',
  'text.c',
  'twins.c',
  'vec.c',
)
