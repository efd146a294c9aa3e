if not get_option('bench').allowed()
  subdir_done()
endif

bench_sources = files(
  'cases/memory.c',
  'cases/peers.c',
  'cases/preload.c',
  'cases/publish.c',
  'cases/threads.c',
  'cases/writer.c',
  'harness/options.c',
  'harness/report.c',
  'harness/runner.c',
  'harness/statistics.c',
  'main.c',
  'peers/peer.c',
  'peers/symjet_peer.c',
  'peers/textbook.c',
  'workloads/export.c',
  'workloads/image.c',
  'workloads/libraries.c',
  'workloads/scene.c',
  'workloads/symbol_file.c',
  'workloads/workload.c',
)
bench_deps = [
  internal_dep,
  allocator,
  cc.find_library('m', required: false),
  cc.find_library('dl', required: false),
]

# Each peer is built if its pkg-config package is installed.
foreach source, package : {'peers/bcc.c': 'libbcc', 'peers/libdw.c': 'libdw'}
  peer = dependency(package, required: false, include_type: 'system')
  if peer.found()
    bench_sources += files(source)
    bench_deps += peer
  endif
endforeach

symjet_bench = executable('symjet-bench', bench_sources, dependencies: bench_deps)

if has_cli
  subdir('scaling')
endif
