ipc_dir = meson.current_source_dir()
ipc_proto = custom_target(
  input: ['ipc.proto', pcd_proto_file],
  output: ['ipc.pb-c.c', 'ipc.pb-c.h'],
  command: [protoc_c_command, '-I', ipc_dir, ipc_dir / 'ipc.proto'],
)
