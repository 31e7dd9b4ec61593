site_name: jaxsim
docs_dir: ..
site_dir: ../../build/site
strict: true
hooks: [hooks.py]
exclude_docs: |
  /site/
  /README.md
  *.py
not_in_nav: /source/
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

# Pages open from the disk. hooks.py makes the search work there, as the theme's offline plugin
# would load a remote script.
use_directory_urls: false
theme:
  name: material
  font: false  # or it would be fetched from another host
  features: [content.code.copy, navigation.indexes, navigation.sections, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search:
      separator: '[\s\-,:!=\[\]()"`/.]+'

nav:
  - Home: index.md
  - Contents: contents.md
  - Start:
      - tutorial.md
      - stepping.md
      - rules.md
      - command-line.md
  - Guides:
      - scenarios.md
      - extending.md
      - seeing.md
      - policies.md
      - search.md
      - warehouse.md
      - training.md
      - algorithms.md
      - messages.md
      - teams.md
      - adapters.md
      - evaluation.md
      - own-method.md
      - sweeps.md
      - viewing.md
  - Tasks:
      - tasks/pathfinding.md
      - tasks/fleet.md
      - tasks/delivery.md
      - tasks/robot-warehouse.md
      - tasks/foraging.md
      - tasks/tag.md
      - tasks/battle.md
      - tasks/landmarks.md
  - Benchmarks:
      - results.md
      - pogema.md
      - league.md
      - performance.md
  - Reference:
      - reference/index.md
      - reference/commands.md
      - reference/envs.md
      - reference/batches.md
      - reference/scenarios.md
      - reference/tasks.md
      - reference/grid.md
      - reference/search.md
      - reference/experiments.md
      - reference/adapters.md
      - reference/training.md
      - reference/rendering.md
      - formats.md
      - glossary.md
      - changelog.md
  - Contributing:
      - architecture.md
      - development.md
      - pitfalls.md
