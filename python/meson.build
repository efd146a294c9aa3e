project(
  'symjet',
  'c',
  version: run_command('tools/library', 'version', check: true).stdout().strip(),
  license: 'MIT',
  meson_version: '>= 1.0.0',
  default_options: ['c_std=c11', 'warning_level=3'],
)

cc = meson.get_compiler('c')
python = import('python').find_installation(pure: false)
library_tool = find_program('tools/library')
library_root = run_command(library_tool, 'root', check: true).stdout().strip()
iberty = cc.find_library('iberty', has_headers: 'libiberty/demangle.h', required: false)

# A build of its own, since Meson cannot take a parent directory as a subproject.
archive = custom_target(
  'libsymjet',
  output: 'libsymjet.a',
  command: [library_tool, 'build', '@PRIVATE_DIR@', '@OUTPUT@'],
  build_always_stale: true,
  console: true,
)
meson.add_dist_script(library_tool, 'bundle')

# ctypes loads this, and it uses nothing of Python's. The suffix tells the wheel's
# builder that it suits every later version.
shared_module(
  'libcolumns',
  'native/batch.c',
  'native/build_ids.c',
  'native/columns.c',
  'native/dictionary.c',
  'native/encoder.c',
  'native/levels.c',
  'native/plain.c',
  'native/replay.c',
  'native/reports.c',
  'native/rows.c',
  'native/supplier.c',
  name_prefix: '',
  name_suffix: 'abi3.so',
  c_args: ['-D_GNU_SOURCE', '-I' + library_root, '-I' + library_root / 'include'],
  override_options: ['optimization=3'],
  gnu_symbol_visibility: 'hidden',
  link_whole: archive,
  link_args: [
    '-Wl,--version-script=' + meson.current_source_dir() / 'native/exports.map',
    '-Wl,--no-undefined,-Bsymbolic,-z,nodelete',
  ],
  dependencies: [
    dependency('threads'),
    dependency('zlib'),
    dependency('libzstd'),
    dependency('liblzma'),
    dependency('libelf'),
    dependency('liburcu-bp'),
    iberty,
  ],
  install: true,
  install_dir: python.get_install_dir() / 'symjet',
)

python.install_sources(
  'symjet/__init__.py',
  'symjet/_abi.py',
  'symjet/_build_ids.py',
  'symjet/_cache.py',
  'symjet/_columns.py',
  'symjet/_engine.py',
  'symjet/_errors.py',
  'symjet/_events.py',
  'symjet/_exit.py',
  'symjet/_feed.py',
  'symjet/_handle.py',
  'symjet/_index.py',
  'symjet/_profile.py',
  'symjet/_query.py',
  'symjet/_recording.py',
  'symjet/_replay.py',
  'symjet/_reports.py',
  'symjet/_samples.py',
  'symjet/_stacks.py',
  'symjet/_store.py',
  'symjet/_supply.py',
  'symjet/_targets.py',
  'symjet/_turns.py',
  'symjet/_values.py',
  'symjet/py.typed',
  'symjet/spark.py',
  'symjet/spark_job.py',
  subdir: 'symjet',
)
