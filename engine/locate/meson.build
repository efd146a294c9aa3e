library_sources += files(
  'finder.c',
  'kernel_compare.c',
  'kernel_files.c',
  'kernel_plan.c',
  'kernel_search.c',
  'kernel_slide.c',
  'kernel_store.c',
  'module_files.c',
  'module_places.c',
  'search_paths.c',
)
