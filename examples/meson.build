executable(
  'self-sample',
  'self_sample.c',
  c_args: ['-g', '-fno-inline'],
  dependencies: cc.find_library('m'),
)
test('ingestion example', executable('ingest', 'ingest.c', dependencies: internal_dep))
