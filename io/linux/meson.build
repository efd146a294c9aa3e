library_sources += files(
  'clocks.c',
  'host.c',
  'kallsyms.c',
  'modules.c',
  'proc_maps.c',
)
