library_sources += files(
  'binding.c',
  'budget.c',
  'build.c',
  'cache.c',
  'demangled.c',
  'file_object.c',
  'fixed_object.c',
  'jit_object.c',
  'jit_table.c',
  'objects.c',
  'probe.c',
  'reading.c',
)
