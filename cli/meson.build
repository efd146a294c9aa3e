protobuf = dependency('libprotobuf-c', required: get_option('cli'))
protoc = find_program('protoc-c', required: get_option('cli'))
has_cli = protobuf.found() and protoc.found()
if not has_cli
  subdir_done()
endif

pprof = custom_target(
  'pprof',
  input: 'pprof.proto',
  output: ['pprof.pb-c.c', 'pprof.pb-c.h'],
  command: [protoc, '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@', '@INPUT@'],
)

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
  pprof,
  'addresses.c',
  'binary.c',
  'census.c',
  'check_kernel.c',
  'collect.c',
  'convert.c',
  'defaults.c',
  'downloads.c',
  'flame_page.c',
  'frame_cache.c',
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
  'numbering.c',
  'options.c',
  'output.c',
  'perf_script.c',
  'recording.c',
  'recording_notes.c',
  'report.c',
  'report_flame.c',
  'report_folded.c',
  'report_pprof.c',
  'report_top.c',
  'row_copy.c',
  'rows.c',
  'run.c',
  'sources.c',
  'summary.c',
  'symbolize.c',
  'tally.c',
  'trim.c',
  'unmatched.c',
  'usage.c',
  'values.c',
  'worker.c',
  dependencies: [internal_dep, allocator, libm, protobuf],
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
