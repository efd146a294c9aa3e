library_sources += files(
  'change.c',
  'draft.c',
  'dso_open.c',
  'engine.c',
  'history.c',
  'kernel.c',
  'registry.c',
  'retire.c',
  'snapshot.c',
  'steps.c',
  'update.c',
)
