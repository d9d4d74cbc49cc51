# The HGAT paper's models on the social benchmarks. In the one-way variants a new article only receives messages.
# See docs/results.md.
#
#   fakehin benchmark --config configs/graph-baselines.yaml --out runs/graph-baselines

data:
  - {name: twitter15, splits: glan}
  - {name: twitter16, splits: glan}
  - {name: twitter15, splits: events}
  - {name: twitter16, splits: events}
  - {name: fang, train_percent: 50}
seeds: 3
models:
  - svm
  - linear
  - lp
  - deepwalk
  - line
  - gcn
  - gat
  - han
  - fakedetector
  - hgat
  - gcn-one-way: {model: gcn, model.send: false}
  - gat-one-way: {model: gat, model.send: false}
  - fakedetector-one-way: {model: fakedetector, model.send: false}
  - line-plain: {model: line, reads: []}
