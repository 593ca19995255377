datadir = get_option('datadir')
install_data(
  'completion/pcctl.bash',
  rename: 'pcctl',
  install_dir: datadir / 'bash-completion/completions',
)
install_data('completion/pcctl.zsh', rename: '_pcctl', install_dir: datadir / 'zsh/site-functions')
install_data('completion/pcctl.fish', install_dir: datadir / 'fish/vendor_completions.d')
install_data('kubernetes/pcd.yaml', 'kubernetes/rbac.yaml', install_dir: datadir / 'pcd/kubernetes')
install_man('../docs/kubectl-pcd.1')

plugin_dep = declare_dependency(
  link_with: static_library(
    'plugin',
    'kubernetes/plugin/cluster.c',
    'kubernetes/plugin/invocation.c',
    'kubernetes/plugin/pod_list.c',
    dependencies: stream_dep,
  ),
  include_directories: 'kubernetes/plugin',
  dependencies: stream_dep,
)
executable(
  'kubectl-pcd',
  'kubernetes/plugin/main.c',
  dependencies: [plugin_dep, client_dep],
  install: true,
)
