churn = executable('churn', 'churn.c', dependencies: test_support_dep)
fixtures = executable('fixtures', 'fixtures.c', dependencies: test_support_dep)
record = executable('record', 'record.c', dependencies: test_support_dep)

text_tests = executable(
  'text',
  'text.c',
  '../fuzz/escaped.c',
  cli_text_sources,
  dependencies: [test_support_dep, criterion],
)
test('command text', text_tests, timeout: 600)

python = find_program('python3', required: get_option('tests'))
if not python.found()
  subdir_done()
endif

command_env = {
  'SYMJET': symjet.full_path(),
  'SYMJET_CHURN': churn.full_path(),
  'SYMJET_FIXTURES': fixtures.full_path(),
  'SYMJET_RECORD': record.full_path(),
  'SYMJET_CC': ' '.join(cc.cmd_array()),
  'SYMJET_SANITIZERS': get_option('b_sanitize'),
  'SYMJET_DEMANGLES': iberty.found().to_int().to_string(),
}

foreach name : [
  'addresses',
  'debuginfod',
  'gperftools',
  'habits',
  'index',
  'info',
  'lines',
  'live',
  'memory',
  'process',
  'recordings',
  'reports',
  'stacks',
  'stand_ins',
  'symbolize',
  'text_input',
  'verbs',
]
  test(
    'command ' + name,
    python,
    args: ['-B', '-m', 'unittest', 'test_' + name],
    env: command_env,
    depends: [symjet, churn, fixtures, record],
    workdir: meson.current_source_dir(),
    timeout: 600,
  )
endforeach

# Run as a script, since unittest's exit status does not tell of a skip.
test(
  'command real_perf',
  python,
  args: ['-B', 'test_real_perf.py'],
  env: command_env,
  depends: [symjet, fixtures],
  workdir: meson.current_source_dir(),
  timeout: 600,
)
