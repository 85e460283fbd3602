site_name: priorbox
theme:
  name: readthedocs
  highlightjs: false
nav:
  - index.md
  - Run a model: [models.md, masks.md, inference.md]
  - Make it fast: [trim.md, benchmarks.md]
  - Embed it: [embedding.md]
  - Train: [points.md, training.md]
  - Choose priors: [choosing.md, priors.md]
  - Reference:
      - presets.md
      - configs.md
      - frameworks.md
      - reference/inference.md
      - reference/priors.md
      - reference/training.md
      - reference/choosing.md
      - reference/builders.md
      - reference/command-line.md
      - reference/c.md
      - reference/types.md
      - internals.md
hooks: [scripts/docs_hook.py]
extra_css: [style.css]
validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_options:
              warn_missing_types: false
            docstring_section_style: list
            filters: ["!^_", "^__call__$"]
            heading_level: 3
            line_length: 90
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            signature_crossrefs: true
