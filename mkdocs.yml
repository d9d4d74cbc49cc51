# The docs as a site. `make docs` builds it with Zensical, into site/.
site_name: fakehin
site_description: Fake news detection on a graph of articles, their creators and their subjects
use_directory_urls: false # so that the pages open from disk. Only the search box needs `zensical serve`

nav:
  - Overview: index.md
  - Installation: install.md
  - Guides:
      - Rank claims at a desk: guides/fact-checking.md
      - Find past fact-checks: guides/matching.md
      - Serve a model: guides/serve.md
      - Run a backtest: guides/backtest.md
      - Compare models: guides/research.md
      - Lightning and scikit-learn: guides/lightning.md
      - Write a plugin: guides/plugin-tutorial.md
  - Reference:
      - Command line: reference/cli.md
      - Python API: reference/api.md
      - Your own data: reference/own-data.md
      - Datasets and splits: reference/datasets.md
      - Training and config: reference/training.md
      - Queue and explanations: reference/queue.md
      - Matching and stories: reference/matching.md
      - HTTP API: reference/http.md
      - Benchmarks: reference/benchmark.md
      - Backtests: reference/backtest.md
      - Lightning classes: reference/lightning.md
      - Models: reference/models.md
      - hgat-plus: reference/hgat-plus.md
      - Transformers: reference/transformers.md
      - Plugins: reference/plugins.md
      - Scaling: reference/scaling.md
  - Measurements:
      - Results: results.md
      - Speed: speed.md
  - Development:
      - Architecture: architecture.md
      - Contributing: contributing.md

theme:
  font: false # nothing is loaded from another host
  features: [content.code.copy, navigation.footer, navigation.sections]

markdown_extensions:
  - tables
  - toc: {permalink: true, toc_depth: 3}
  - pymdownx.highlight
  - pymdownx.superfences
  - pymdownx.snippets: {check_paths: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            allow_inspection: false # read the source, since importing it would load torch
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
