library_sources += files(
  'calls.c',
  'function_lines.c',
  'lines.c',
  'memory.c',
  'module.c',
  'rules.c',
  'symbols.c',
  'tables.c',
)
