site_name: priorbox
theme:
  name: readthedocs
nav:
  - index.md
  - models.md
  - inference.md
  - masks.md
  - training.md
  - points.md
  - presets.md
  - configs.md
  - priors.md
  - frameworks.md
  - choosing.md
  - embedding.md
  - reference.md
  - benchmarks.md
  - internals.md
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
            heading_level: 3
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
