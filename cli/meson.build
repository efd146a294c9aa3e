has_cli = get_option('cli').allowed()
if not has_cli
  subdir_done()
endif

# Apart, for the tests and fuzzers to link.
cli_text_sources = files('address_text.c')
cli_profile_sources = files(
  'labels.c',
  'pprof/compose.c',
  'pprof/decode.c',
  'pprof/edit.c',
  'pprof/gzip.c',
  'pprof/legacy.c',
  'pprof/naming.c',
  'pprof/placing.c',
)
libm = cc.find_library('m', required: false)

symjet = executable(
  'symjet',
  cli_text_sources,
  cli_profile_sources,
  'addresses.c',
  'binary.c',
  'census.c',
  'check_kernel.c',
  'collect.c',
  'convert.c',
  'defaults.c',
  'downloads.c',
  'help.c',
  'index.c',
  'info.c',
  'info_recording.c',
  'input.c',
  'job.c',
  'line_notes.c',
  'live.c',
  'lookups.c',
  'main.c',
  'messages.c',
  'options.c',
  'output.c',
  'perf_script.c',
  'recording.c',
  'recording_notes.c',
  'report.c',
  'row_copy.c',
  'rows.c',
  'run.c',
  'sources.c',
  'summary.c',
  'symbolize.c',
  'trim.c',
  'unmatched.c',
  'usage.c',
  'values.c',
  'worker.c',
  dependencies: [internal_dep, allocator, libm],
  install: true,
)

install_data(
  'symjet.bash',
  rename: 'symjet',
  install_dir: get_option('datadir') / 'bash-completion' / 'completions',
)

scdoc = find_program('scdoc', native: true, required: false)
if scdoc.found()
  custom_target(
    'man page',
    input: 'symjet.1.scd',
    output: 'symjet.1',
    command: scdoc,
    feed: true,
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man1',
  )
endif
