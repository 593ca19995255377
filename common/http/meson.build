# Only its headers: the library is loaded when it is needed.
libmicrohttpd = dependency('libmicrohttpd', version: '>= 0.9.75')
mhd_headers = libmicrohttpd.partial_dependency(compile_args: true)
mhd_source = files('mhd.c')
