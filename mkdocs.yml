site_name: Ogive
site_description: Centiles and z-scores with credible intervals
use_directory_urls: false
theme:
  name: material
  font: false
  features: [content.code.copy]
hooks: [scripts/site_pages.py] # adds the README and the changelog, and orders the pages
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            separate_signature: true
            members_order: source
            docstring_options: { warn_unknown_params: false, warn_missing_types: false } # Structs
markdown_extensions:
  - pymdownx.superfences
  - toc: { permalink: true }
validation:
  omitted_files: warn
  anchors: warn
