# Under the prefix, not where systemd.pc says: systemd also searches /usr/local/lib, and any other
# prefix must keep its files to itself. Never libdir, which may be lib/x86_64-linux-gnu.
unit_dir = 'lib/systemd/system'

configure_file(
  input: 'pcd.service.in',
  output: 'pcd.service',
  configuration: {'bindir': get_option('prefix') / get_option('bindir')},
  install_dir: unit_dir,
)
install_data('pcd.socket', install_dir: unit_dir)
install_data('pcd.sysusers', rename: 'pcd.conf', install_dir: 'lib/sysusers.d')
install_data('pcd.conf.example', install_dir: get_option('datadir') / 'doc/pcd')
