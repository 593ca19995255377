datadir = get_option('datadir')
install_data(
  'completion/pcctl.bash',
  rename: 'pcctl',
  install_dir: datadir / 'bash-completion/completions',
)
install_data('completion/pcctl.zsh', rename: '_pcctl', install_dir: datadir / 'zsh/site-functions')
install_data('completion/pcctl.fish', install_dir: datadir / 'fish/vendor_completions.d')
