# The programs are compiled for the kernel's virtual machine, and embedded in pcd as they are.
clang = find_program('clang', native: true)
bpf_args = [
  '-target', 'bpf',
  '-mcpu=v3',
  '-O2',
  '-g', # for BTF
  '-Wall',
  '-Wextra',
  '-Wno-unused-function', # each program uses a part of the headers
  get_option('werror') ? ['-Werror'] : [],
  '-fdebug-compilation-dir=.',
  '-D__TARGET_ARCH_' + (host_machine.cpu_family() == 'aarch64' ? 'arm64' : 'x86'),
  '-I' + meson.current_source_dir() / '..',
  '-idirafter', '/usr/include/@0@-linux-gnu'.format(build_machine.cpu_family()),
]

bpf_sources = []
foreach name : ['births', 'looker', 'probes', 'sampler', 'scheduler']
  object = custom_target(
    input: name + '.bpf.c',
    output: name + '.bpf.o',
    depfile: name + '.bpf.d',
    command: [clang, bpf_args, '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
  )
  bpf_sources += custom_target(
    input: object,
    output: name + '_program.c',
    command: [find_program('embed.py'), name + '_program', '@INPUT@', '@OUTPUT@'],
  )
endforeach
