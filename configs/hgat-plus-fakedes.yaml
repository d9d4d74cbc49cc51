# hgat-plus on FakeDeS, without the source or the link. Chosen on held-out topics of the training and
# development files, by benchmarks/fakedes_topics.py.
#
#   fakehin fit --config configs/hgat-plus-fakedes.yaml

data: fakedes
model: {name: hgat-plus, precedents: 0}
featurizer:
  - {name: tfidf, unit: char, ngrams: [2, 4], min_texts: 2}
  - phrases
  - {name: transformer, encoder: FacebookAI/xlm-roberta-base, max_length: 256, long_texts: head_tail, layers: 7, scale: standard}
threshold: 0.44  # half the F1 on those topics, which is where calibrated probabilities give the best F1
nodes: {topic: null}
ensemble: {folds: 5}  # so that the development file trains too
