install_man('pcctl.1', 'pcd.8')
