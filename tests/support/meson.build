# Free of Criterion, so that any program can use it. Include it as "support/NAME.h".
support_includes = include_directories('..')
test_support_dep = declare_dependency(
  include_directories: support_includes,
  dependencies: internal_dep,
  link_with: static_library(
    'test_support',
    'blob.c',
    'cfi_writer.c',
    'chain_text.c',
    'dwarf_writer.c',
    'elf_writer.c',
    'files.c',
    'go_writer.c',
    'jitdump_writer.c',
    'map_model.c',
    'numbered.c',
    'perf_records.c',
    'perf_writer.c',
    'random_dwarf.c',
    'random_table.c',
    'saved_stacks.c',
    include_directories: [includes, support_includes],
    dependencies: [zlib, zstd],
    build_by_default: false,
  ),
)
