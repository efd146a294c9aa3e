library_sources += files(
  'cfi.c',
  'cfi_rows.c',
  'cfi_source.c',
  'code_window.c',
  'cpu.c',
  'expression.c',
  'listed_source.c',
  'prologue_source.c',
  'step.c',
  'stub_source.c',
  'walk.c',
)
