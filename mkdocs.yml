# `python3 dev.py docs` builds this. docs/tooling/site_hooks.py chooses the pages, and reads their order from README.md.
site_name: cellengine
site_dir: build/site
strict: true
use_directory_urls: false
hooks: [docs/tooling/site_hooks.py]
plugins:
  - search:
      separator: '[\s\-.,:=()\[\]"`/]+'
  - offline
not_in_nav: /examples/*/README.md
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs, search.highlight]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default, primary: blue grey}
    - {media: "(prefers-color-scheme: dark)", scheme: slate, primary: blue grey}
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
