site_name: nc-envs
site_description: Which controller is best on my plant, and at what price in data and time?
strict: true
exclude_docs: |
  *.py
  __pycache__/
theme:
  name: readthedocs
  highlightjs: false
markdown_extensions:
  - pymdownx.highlight:
      noclasses: true
  - pymdownx.superfences
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., agents, baselines]
          options:
            heading_level: 3
            show_root_heading: true
            show_source: false
            members_order: source
            filters: ["!^_"]
            docstring_options:
              warn_unknown_params: false
validation:
  omitted_files: warn
  anchors: warn
nav:
  - Start: index.md
  - Tutorials:
      - tutorials/train.md
      - tutorials/compare.md
      - tutorials/bring-a-plant.md
  - Plants:
      - plants.md
      - environments.md
      - own-plant.md
      - identification.md
  - Agents:
      - agents.md
      - controllers.md
      - networks.md
      - tsp.md
  - Benchmark:
      - benchmark.md
      - report.md
      - result-folders.md
      - clusters.md
      - results.md
      - speed.md
  - Reference:
      - formats.md
      - api.md
      - architecture.md
