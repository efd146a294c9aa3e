# Tools that the tests compare with would ask the developer's servers too.
add_test_setup('offline', env: {'DEBUGINFOD_URLS': ''}, is_default: true)

subdir('support')

search_check = executable('search-check', 'search_check.c', dependencies: test_support_dep)
test('search routines', search_check, timeout: 300)

criterion = dependency('criterion', required: get_option('tests'))
if not criterion.found()
  subdir_done()
endif

library_tests = executable(
  'symjet-tests',
  'support/go_chains.c',
  'support/harness.c',
  'support/lines_harness.c',
  'support/replay.c',
  'support/saved_replay.c',
  'support/stepped_programs.c',
  'support/stepper.c',
  'support/stepper_aarch64.c',
  'support/stepper_x86.c',
  'support/stored_harness.c',
  'support/supply_harness.c',
  'answers.c',
  'batches.c',
  'budget.c',
  'collect.c',
  'containers.c',
  'convert.c',
  'copies.c',
  'debuginfod.c',
  'deferring.c',
  'dwarf_tables.c',
  'dwarf_toolchains.c',
  'elf_forms.c',
  'embedding.c',
  'finding.c',
  'go_damage.c',
  'go_tables.c',
  'growth.c',
  'handing_over.c',
  'history.c',
  'interning.c',
  'jit.c',
  'jit_lines.c',
  'jit_owners.c',
  'jit_past.c',
  'kernel.c',
  'kernel_lines.c',
  'large.c',
  'lines.c',
  'live.c',
  'modules.c',
  'names.c',
  'other_ids.c',
  'perf_damage.c',
  'perf_deferred.c',
  'perf_directory.c',
  'perf_kernel.c',
  'perf_modes.c',
  'perf_processes.c',
  'perf_reading.c',
  'perf_saved_stacks.c',
  'perf_shortcuts.c',
  'perf_survey.c',
  'perf_unwinding.c',
  'plt.c',
  'pool.c',
  'proc_text.c',
  'profiles.c',
  'races.c',
  'replaced.c',
  'rescanning.c',
  'retiring.c',
  'sharing.c',
  'sizeless.c',
  'slow_supply.c',
  'stored.c',
  'stored_damage.c',
  'symbols.c',
  'table_block.c',
  'unwind_emulated.c',
  'unwind_flow.c',
  'unwind_forms.c',
  'unwind_rules.c',
  'unwind_stepping.c',
  'vdso.c',
  c_args: [
    '-DSJ_HAVE_LIBIBERTY=@0@'.format(iberty.found().to_int()),
    '-DTEST_DATA="@0@"'.format(meson.current_source_dir() / 'data'),
    '-DAARCH64_TOOLS="@0@"'.format(meson.project_source_root() / 'build/aarch64'),
  ],
  dependencies: [test_support_dep, criterion],
)
test('library', library_tests, timeout: 600)

subdir('stress')

subdir('fuzz')

if has_cli
  subdir('command')
endif
subdir('faults')

python = find_program('python3', required: get_option('tests'))
if python.found()
  test(
    'include checker',
    python,
    args: ['-B', '-m', 'unittest', 'test_check_includes'],
    workdir: meson.current_source_dir(),
  )
endif

# scripts/check-install builds its own copies. These are for the compilers' and linters' warnings.
executable('sampled', 'install/sampled.c', dependencies: test_support_dep)
executable('print-frames', 'install/print_frames.c', dependencies: symjet_dep)

dlopen_check = executable(
  'dlopen-check',
  'dlopen.c',
  include_directories: includes,
  dependencies: [threads, dependency('dl')],
)
test('dlopen and dlclose', dlopen_check, args: libsymjet.get_shared_lib())
