# What each part of hgat-plus earns. Read the validation scores: these are the folds that it was developed on.
#
#   fakehin benchmark --config configs/hgat-plus-ablation.yaml

data: politifact
split: {seed: 1}
models:
  - hgat-plus
  - no-precedents: {model: hgat-plus, model.precedents: 0}
  - no-attention: {model: hgat-plus, model.attention: false}
  - plain-fusion: {model: hgat-plus, model.fusion: plain}
  - no-phrases: {model: hgat-plus, featurizer: {name: phrases, max_terms: 1}}
  - no-context: {model: hgat-plus, nodes.context: null}
  - no-subject: {model: hgat-plus, nodes.subject: null}
  - no-creator: {model: hgat-plus, nodes.creator: null}
  - with-party-and-state: {model: hgat-plus, nodes.party: column, nodes.state: column}
  - with-minilm: {model: hgat-plus, featurizer: transformer}
