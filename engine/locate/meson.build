library_sources += files(
  'finder.c',
  'search_paths.c',
)
