assets = custom_target(
  input: ['flame.css', 'flame.html', 'flame.js'],
  output: 'assets.c',
  command: [find_program('embed.py'), '@OUTPUT@', '@INPUT@'],
)

client_sources += [assets, files('html.c')]
