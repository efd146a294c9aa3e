library_sources += files(
  'epilogue.c',
  'preload.c',
  'programs.c',
  'provenance.c',
  'recorded_kernel.c',
  'recording.c',
  'survey.c',
  'tasks.c',
  'timeline.c',
)
