common_includes = include_directories('.')

stream_deps = [capstone, glib, http_parser, jansson, libm, openssl, proto_dep, zstd]
stream_lib = static_library(
  'stream',
  'base/capstone_engine.c',
  'base/error.c',
  'base/io.c',
  'base/pair_map.c',
  'base/quantity.c',
  'base/text.c',
  'engine/engine.c',
  'engine/engine_json.c',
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
