subdir('support')

criterion = dependency('criterion', required: get_option('tests'))
if not criterion.found()
  subdir_done()
endif

library_tests = executable(
  'symjet-tests',
  'support/harness.c',
  'support/replay.c',
  'batches.c',
  'containers.c',
  'convert.c',
  'finding.c',
  'history.c',
  'jit.c',
  'kernel.c',
  'live.c',
  'modules.c',
  'names.c',
  'perf_damage.c',
  'perf_kernel.c',
  'perf_processes.c',
  'perf_reading.c',
  'plt.c',
  'pool.c',
  'races.c',
  'symbols.c',
  'vdso.c',
  c_args: '-DSJ_HAVE_LIBIBERTY=@0@'.format(iberty.found().to_int()),
  dependencies: [test_support_dep, criterion],
)
test('library', library_tests, timeout: 600)

search_check = executable('search-check', 'search_check.c', dependencies: test_support_dep)
test('search kernels', search_check, timeout: 300)

if has_cli
  subdir('command')
endif
