library_sources += files(
  'errands.c',
  'pool.c',
  'rcu.c',
  'threads.c',
  'turnstile.c',
)
