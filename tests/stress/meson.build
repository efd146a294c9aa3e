stress_args = [
  '-DSJ_HAVE_LIBIBERTY=@0@'.format(iberty.found().to_int()),
  '-DSANITIZED=@0@'.format(sanitized.to_int()),
]

soak = executable('soak', 'soak.c', c_args: stress_args, dependencies: test_support_dep)
test('soak', soak, args: ['20000', '200'], timeout: 300)

warm_wraps = []
foreach name : ['malloc', 'calloc', 'realloc', 'reallocarray', 'aligned_alloc', 'strdup',
                'pthread_mutex_lock']
  warm_wraps += '-Wl,--wrap=' + name
endforeach
warm = executable('warm', 'warm.c', link_args: warm_wraps, dependencies: test_support_dep)
test('warm batches', warm)

torture = executable(
  'torture',
  'torture.c',
  'torture_lines.c',
  'torture_reader.c',
  'torture_writer.c',
  c_args: stress_args,
  dependencies: test_support_dep,
)
test('torture', torture, args: '1', timeout: 300)

fetching = executable('fetching', 'fetching.c', dependencies: test_support_dep)
test('fetching', fetching, args: '1', timeout: 300)

executable(
  'torture-no-grace',
  'no_grace.c',
  objects: torture.extract_all_objects(recursive: false),
  link_args: '-Wl,--wrap=urcu_bp_synchronize_rcu',
  dependencies: test_support_dep,
  build_by_default: false,
)
