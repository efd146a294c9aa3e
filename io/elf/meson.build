library_sources += files(
  'elf.c',
  'plt.c',
  'plt_stubs.c',
  'sections.c',
  'symbols.c',
)
