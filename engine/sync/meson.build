library_sources += files(
  'pool.c',
  'rcu.c',
  'threads.c',
)
