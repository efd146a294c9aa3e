library_sources += files(
  'code_log.c',
  'flat.c',
  'line_directory.c',
  'line_table.c',
  'ranges.c',
  'search.c',
  'rule_table.c',
  'settle.c',
  'table.c',
  'table_build.c',
  'tree.c',
  'view.c',
)

# Each routine alone is built for its instruction set, and search.c picks at run time.
search_routines = {'scalar': []}
if cpu == 'x86_64'
  avx2_args = ['-mavx2', '-mbmi', '-mbmi2', '-mpopcnt']
  search_routines += {
    'avx2': avx2_args,
    'avx512': avx2_args + ['-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl'],
  }
elif cpu == 'aarch64'
  search_routines += {'neon': []}
endif

search_routine_objects = []
foreach name, args : search_routines
  search_routine_objects += static_library(
    'search_' + name,
    'search_@0@.c'.format(name),
    c_args: args,
    include_directories: includes,
    gnu_symbol_visibility: 'hidden',
  ).extract_all_objects(recursive: false)
endforeach
