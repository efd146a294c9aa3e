project(
  'symjet',
  'c',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>= 1.0.0',
  default_options: ['c_std=c11', 'buildtype=release', 'warning_level=3'],
)

cc = meson.get_compiler('c')
cpu = host_machine.cpu_family()
is_top = not meson.is_subproject()
sanitized = get_option('b_sanitize') != 'none'

add_project_arguments(
  '-D_GNU_SOURCE',
  '-D_FILE_OFFSET_BITS=64',
  '-DSJ_VERSION="@0@"'.format(meson.project_version()),
  cc.get_supported_arguments('-Wshadow', '-Wstrict-prototypes', '-Wundef', '-Wvla'),
  language: 'c',
)

public_includes = include_directories('include')
includes = [public_includes, include_directories('.')]

threads = dependency('threads')
zlib = dependency('zlib')
zstd = dependency('libzstd')
iberty = cc.find_library(
  'iberty',
  has_headers: 'libiberty/demangle.h',
  required: get_option('demangle'),
)
library_deps = [
  threads,
  dependency('dl'),
  zlib,
  zstd,
  dependency('liblzma'),
  dependency('libelf'),
  dependency('liburcu-bp'),
  iberty,
]

# For executables only: a library must not choose its host's allocator. Nothing
# refers to it by name, so --as-needed would drop it without -u.
jemalloc = dependency('jemalloc', required: get_option('jemalloc').disable_auto_if(sanitized))
allocator = declare_dependency()
if jemalloc.found()
  allocator = declare_dependency(
    sources: 'base/allocator.c',
    dependencies: jemalloc,
    link_args: '-Wl,-u,mallctl',
  )
endif

library_sources = []
subdir('base')
subdir('index')
subdir('io')
subdir('engine')
subdir('profile')

soversion = '1'
# liburcu-bp keeps per-thread destructors, so the code must outlive dlclose.
version_script = files('include/symjet.map')
libsymjet = both_libraries(
  'symjet',
  library_sources,
  objects: search_routine_objects,
  c_args: '-DSJ_HAVE_LIBIBERTY=@0@'.format(iberty.found().to_int()),
  include_directories: includes,
  dependencies: library_deps,
  gnu_symbol_visibility: 'hidden',
  link_args: [
    '-Wl,--version-script=' + meson.current_source_dir() / 'include/symjet.map',
    '-Wl,-z,nodelete',
  ],
  link_depends: version_script,
  version: meson.project_version(),
  soversion: soversion,
  install: true,
)
install_headers('include/symjet.h')
install_subdir('include/symjet', install_dir: get_option('includedir'))
import('pkgconfig').generate(
  libsymjet,
  description: 'Turns instruction addresses into symbols, in bulk',
)
subdir('cmake')

static_user = get_option('default_library') == 'static'
symjet_dep = declare_dependency(
  include_directories: public_includes,
  link_with: static_user ? libsymjet.get_static_lib() : libsymjet.get_shared_lib(),
)
meson.override_dependency('symjet', symjet_dep)

# The project's own programs link statically, and may use base/.
internal_dep = declare_dependency(
  include_directories: includes,
  link_with: libsymjet.get_static_lib(),
  dependencies: library_deps,
)

subdir('cli')
if is_top
  subdir('examples')
  subdir('tests')
  subdir('bench')
endif
