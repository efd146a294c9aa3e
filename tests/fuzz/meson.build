# Each target links with libFuzzer in the build that scripts/fuzz makes. In any other, it
# links with replay.c and is a test over the seeds, which include every past finding.
is_fuzzing = '-fsanitize=fuzzer-no-link' in get_option('c_args')

fuzz_dep = declare_dependency(
  dependencies: test_support_dep,
  link_with: static_library(
    'fuzz_support',
    'elf_files.c',
    'probes.c',
    'target.c',
    dependencies: test_support_dep,
  ),
)

seed_writer = executable(
  'write-seeds',
  'findings.c',
  'seeds.c',
  'seeds_dwarf.c',
  'seeds_elf.c',
  'seeds_go.c',
  'seeds_perf.c',
  'seeds_pprof.c',
  'seeds_stored.c',
  'seeds_text.c',
  'seeds_unwind.c',
  'no_checksums.c',
  link_args: '-Wl,--wrap=sj_crc',
  dependencies: fuzz_dep,
)
seeds = custom_target('seeds', output: 'seeds', command: [seed_writer, '@OUTPUT@'])

fuzz_targets = {
  'dwarf': {'sources': is_fuzzing ? 'elf_mutator.c' : []},
  'elf': {'sources': is_fuzzing ? 'elf_mutator.c' : []},
  'go': {'sources': is_fuzzing ? 'elf_mutator.c' : []},
  'jitdump': {'sources': 'jit_file.c'},
  'kallsyms': {},
  'maps': {},
  'modules': {},
  'perf_data': {
    'sources': 'other_host.c',
    'link_args': ['-Wl,--wrap=uname,--wrap=sj_host_kernel_id,--wrap=open64'],
  },
  'perf_map': {'sources': 'jit_file.c'},
  'stored': {'sources': 'no_checksums.c', 'link_args': ['-Wl,--wrap=sj_crc']},
  'unwind': {'sources': is_fuzzing ? 'elf_mutator.c' : []},
}
if has_cli
  fuzz_targets += {
    'address_text': {'sources': ['escaped.c', cli_text_sources]},
    'pprof': {'sources': [cli_text_sources, cli_profile_sources], 'link_args': ['-lm']},
  }
endif

foreach name, extra : fuzz_targets
  program = executable(
    'fuzz-' + name,
    name + '.c',
    extra.get('sources', []),
    is_fuzzing ? [] : 'replay.c',
    link_args: extra.get('link_args', []) + (is_fuzzing ? ['-fsanitize=fuzzer'] : []),
    dependencies: fuzz_dep,
  )
  if not is_fuzzing
    test(name, program, args: seeds.full_path() / name, depends: seeds, suite: 'fuzz')
  endif
endforeach
