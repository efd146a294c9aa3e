library_sources += files(
  'epilogue.c',
  'programs.c',
  'recorded_kernel.c',
  'recording.c',
  'survey.c',
  'tasks.c',
  'timeline.c',
)
