# hgat-plus on FakeDeS, without the source or the link. Settled on the training and development files.
#
#   fakehin fit --config configs/hgat-plus-fakedes.yaml

data: fakedes
model: {name: hgat-plus, precedents: 0}
featurizer:
  - {name: tfidf, unit: char, ngrams: [2, 4], min_texts: 2}
  - phrases
  - {name: transformer, encoder: FacebookAI/xlm-roberta-base, max_length: 256, scale: standard}
nodes: {topic: null}
ensemble: {folds: 5}  # so that the development file trains too
