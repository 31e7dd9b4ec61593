site_name: jaxsim
docs_dir: ..
site_dir: ../../build/site
strict: true
hooks: [hooks.py]
exclude_docs: |
  /site/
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
  - mkdocstrings:
      handlers:
        python:
          paths: [../../build/site-source]  # written by hooks.py
          options:
            allow_inspection: false
            docstring_style: google
            docstring_section_style: list
            docstring_options:
              returns_multiple_items: false
            filters: ["!^_", "^__(len|getitem)__$"]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            show_symbol_type_heading: true

nav:
  - Home: index.md
  - Simulating:
      - stepping.md
      - rules.md
      - scenarios.md
      - adapters.md
  - Tasks:
      - tasks/pathfinding.md
      - tasks/fleet.md
      - tasks/delivery.md
      - tasks/landmarks.md
      - tasks/foraging.md
      - tasks/robot-warehouse.md
      - tasks/tag.md
      - tutorial.md
      - extending.md
      - seeing.md
  - Experiments:
      - command-line.md
      - policies.md
      - own-method.md
      - search.md
      - sweeps.md
      - pogema.md
      - training.md
      - algorithms.md
      - messages.md
      - teams.md
      - evaluation.md
      - warehouse.md
      - league.md
      - viewing.md
  - Reference:
      - reference/index.md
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
      - glossary.md
  - Background:
      - performance.md
      - pitfalls.md
      - architecture.md
      - development.md
