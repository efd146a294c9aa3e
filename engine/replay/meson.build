library_sources += files(
  'recorded_kernel.c',
  'recording.c',
  'tasks.c',
  'timeline.c',
)
