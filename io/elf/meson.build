library_sources += files(
  'build_symbols.c',
  'digest.c',
  'dynamic.c',
  'elf.c',
  'marks.c',
  'plt.c',
  'plt_stubs.c',
  'sections.c',
  'sizeless.c',
  'symbols.c',
  'symtab.c',
  'versions.c',
)
