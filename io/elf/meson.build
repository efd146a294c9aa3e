library_sources += files(
  'build_symbols.c',
  'elf.c',
  'plt.c',
  'plt_stubs.c',
  'sections.c',
  'symbols.c',
)
