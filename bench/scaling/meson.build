executable(
  'symjet-scaling',
  'cases.c',
  'main.c',
  c_args: '-DSYMJET_COMMAND="@0@"'.format(symjet.full_path()),
  link_depends: symjet,
  dependencies: test_support_dep,
)
