embed = find_program('embed.py')

client_sources += [
  custom_target(
    input: ['flame.css', 'flame.html', 'flame.js'],
    output: 'flame_assets.c',
    command: [embed, '@OUTPUT@', 'flame', '@INPUT@'],
  ),
  custom_target(
    input: ['theme.css', 'main.js'],
    output: 'page_assets.c',
    command: [embed, '@OUTPUT@', 'page', '@INPUT@'],
  ),
  files('column.c', 'data.c', 'document.c', 'facts.c', 'html.c', 'literal.c'),
]
