library_sources += files(
  'memory.c',
  'module.c',
  'symbols.c',
  'tables.c',
)
