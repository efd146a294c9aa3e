library_sources += files(
  'build_symbols.c',
  'elf.c',
  'marks.c',
  'plt.c',
  'plt_stubs.c',
  'sections.c',
  'symbols.c',
)
