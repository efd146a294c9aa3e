checks = static_library(
  'fault_checks',
  'check.c',
  dependencies: test_support_dep,
  build_by_default: false,
)
idle = executable(
  'idle',
  'idle.c',
  override_options: ['b_sanitize=none', 'b_coverage=false'],
)
fault_args = [
  '-DIDLE_PROGRAM="@0@"'.format(idle.full_path()),
  '-DSJ_HAVE_LIBIBERTY=@0@'.format(iberty.found().to_int()),
  '-DSANITIZED=@0@'.format(sanitized.to_int()),
  '-fno-builtin', # the compiler must assume nothing about inject.c's malloc()
]

# inject.c stands in front of glibc's allocator, or AddressSanitizer's.
can_inject = (
  cc.has_function('__libc_malloc')
  and not get_option('b_sanitize').contains('thread')
  and not get_option('b_sanitize').contains('memory')
)
programs = {'limits': ['limits.c']}
if can_inject
  programs += {
    'exhaustion': [
      'exhaustion.c',
      'history.c',
      'inject.c',
      'lines.c',
      'loading.c',
      'profiles.c',
      'stacks.c',
      'supplying.c',
    ],
    'machine': ['inject.c', 'machine.c'],
  }
endif

foreach name, sources : programs
  program = executable(
    name,
    sources,
    c_args: fault_args,
    link_with: checks,
    dependencies: [test_support_dep, cc.find_library('dl', required: false)],
  )
  test(name, program, depends: idle, suite: 'faults', timeout: 600)
endforeach

if has_cli and python.found()
  test(
    'command faults',
    python,
    args: ['-B', '-m', 'unittest', 'test_faults'],
    env: {
      'PYTHONPATH': meson.current_source_dir() / '../command',
      'SYMJET': symjet.full_path(),
      'SYMJET_FIXTURES': fixtures.full_path(),
      'SYMJET_SANITIZED': sanitized.to_int().to_string(),
    },
    depends: [symjet, fixtures],
    workdir: meson.current_source_dir(),
    suite: 'faults',
    timeout: 600,
  )
endif
