common_includes = include_directories('.')

engine_dir = meson.current_source_dir() / 'engine'
cri_proto = custom_target(
  input: 'engine/cri.proto',
  output: ['cri.pb-c.c', 'cri.pb-c.h'],
  command: [protoc, '--c_out=@OUTDIR@', '-I', engine_dir, engine_dir / 'cri.proto'],
)

nghttp2 = dependency('libnghttp2')
stream_deps = [capstone, glib, http_parser, jansson, libm, nghttp2, openssl, proto_dep, zstd]
stream_lib = static_library(
  'stream',
  'base/capstone_engine.c',
  'base/error.c',
  'base/io.c',
  'base/pair_map.c',
  'base/quantity.c',
  'base/text.c',
  cri_proto,
  'engine/cri_engine.c',
  'engine/cri_message.c',
  'engine/cri_service.c',
  'engine/cri_watch.c',
  'engine/docker_engine.c',
  'engine/engine.c',
  'engine/engine_json.c',
  'engine/grpc_call.c',
  'engine/http_reply.c',
  'stream/address.c',
  'stream/duplex.c',
  'stream/frame.c',
  'stream/message.c',
  'stream/mode.c',
  'stream/pcprof.c',
  'stream/wire.c',
  dependencies: stream_deps,
)
stream_dep = declare_dependency(
  link_with: stream_lib,
  include_directories: common_includes,
  dependencies: stream_deps,
)

subdir('object')
subdir('symbols')
symbols_deps = [stream_dep, libdeflate, libelf, libdw, libiberty, liblzma, zlib]
symbols_lib = static_library(
  'symbols',
  object_sources,
  symbols_sources,
  dependencies: symbols_deps,
)
symbols_dep = declare_dependency(
  link_with: symbols_lib,
  dependencies: symbols_deps,
  # It has to be linked before capstone's archive is searched.
  link_args: '-Wl,--undefined=capstone_engine_open',
)
