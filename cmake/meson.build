# Meson's own module for these files needs CMake to be installed.
includedir = get_option('prefix') / get_option('includedir')
if not import('fs').is_absolute(get_option('libdir'))
  includedir = get_option('includedir')
  foreach part : get_option('libdir').split('/')
    includedir = '..' / includedir
  endforeach
endif

foreach name : ['symjetConfig.cmake', 'symjetConfigVersion.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    format: 'cmake@',
    configuration: {
      'version': meson.project_version(),
      'soversion': soversion,
      'includedir': includedir,
    },
    install_dir: get_option('libdir') / 'cmake/symjet',
  )
endforeach
