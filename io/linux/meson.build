library_sources += files(
  'host.c',
  'kallsyms.c',
  'modules.c',
  'proc_maps.c',
)
