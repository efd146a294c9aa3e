has_cli = get_option('cli').allowed()
if not has_cli
  subdir_done()
endif

# Apart, for the tests and fuzzers to link.
cli_text_sources = files(
  'text/cells.c',
  'text/frames.c',
  'text/header.c',
  'text/heading.c',
  'text/line.c',
  'text/number.c',
  'text/other_kinds.c',
)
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
  'named_files.c',
  'options.c',
  'output.c',
  'perf_script.c',
  'piece.c',
  'recording.c',
  'recording_notes.c',
  'report.c',
  'row_copy.c',
  'rows.c',
  'run.c',
  'signal_frames.c',
  'sources.c',
  'stand_in/addr2line.c',
  'stand_in/flags.c',
  'stand_in/llvm_output.c',
  'stand_in/llvm_symbolizer.c',
  'stand_in/session.c',
  'stand_in/words.c',
  'summary.c',
  'symbol_starts.c',
  'symbolize.c',
  'trim.c',
  'unmatched.c',
  'usage.c',
  'values.c',
  'worker.c',
  dependencies: [internal_dep, allocator, libm],
  install: true,
)

# In a folder of their own, so that they shadow nothing until it is put on PATH.
links = get_option('libexecdir') / 'symjet'
link_target = get_option('bindir') / 'symjet'
if links.startswith('/')
  link_target = get_option('prefix') / link_target
else
  # Relative, so that the installed tree can move.
  foreach _ : links.split('/')
    link_target = '..' / link_target
  endforeach
endif
foreach name : ['addr2line', 'llvm-symbolizer']
  install_symlink(name, install_dir: links, pointing_to: link_target)
endforeach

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
