subdir('dwarf')
subdir('elf')
subdir('go')
subdir('jit')
subdir('linux')
subdir('perf')
subdir('stored')
subdir('unwind')

library_sources += files(
  'audience.c',
  'debuginfod.c',
  'demangle.c',
  'demangle_cost.c',
  'file.c',
  'inflate.c',
  'reader.c',
  'store.c',
)
