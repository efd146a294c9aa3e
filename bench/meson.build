if not get_option('bench').allowed()
  subdir_done()
endif

bench_sources = files(
  'cases/floor.c',
  'cases/index.c',
  'cases/lines.c',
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
  'peers/branchless.c',
  'peers/peer.c',
  'peers/plain.c',
  'peers/symjet_index.c',
  'peers/symjet_lines.c',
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

# GsymReader is built if LLVM 22's headers and a C++ compiler are installed. That compiler
# may be of another family than the one for C, so a sanitized build leaves it out.
llvm_config = find_program('llvm-config-22', required: false)
if llvm_config.found() and not sanitized and not meson.is_cross_build()
  llvm_headers = run_command(llvm_config, '--includedir', check: true).stdout().strip()
  has_gsym = import('fs').is_dir(llvm_headers / 'llvm/DebugInfo/GSYM')
  if has_gsym and add_languages('cpp', native: false, required: false)
    bench_sources += files('cases/gsym.c', 'peers/gsym.cc')
    bench_deps += declare_dependency(
      compile_args: ['-DHAVE_GSYM', '-isystem' + llvm_headers],
      link_args: run_command(llvm_config, '--ldflags', '--libs', check: true).stdout().split(),
    )
  endif
endif

symjet_bench = executable(
  'symjet-bench',
  bench_sources,
  cpp_args: '-std=c++17',
  dependencies: bench_deps,
)

executable(
  'symjet-first-name',
  'first_name.c',
  include_directories: public_includes,
  dependencies: cc.find_library('dl', required: false),
)

if has_cli
  subdir('scaling')
endif
