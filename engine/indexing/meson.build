library_sources += files(
  'encode.c',
  'encode_lines.c',
  'indexer.c',
  'inputs.c',
)
