# HGAT with its paper's settings, which are also the model's defaults.
#   fakehin fit --config configs/hgat.yaml [--task binary]
data: politifact
task: multiclass
split: {kind: folds, fold: 0, train_ratio: 0.8}
model: {name: hgat, width: 12, heads: 1, schema_width: 8, dropout: 0.4, slope: 0.1}
featurizer: {name: tfidf, max_terms: 3000}
nodes:
  creator: {featurizer: {name: tfidf, max_terms: 3109}}
  subject: {featurizer: {name: tfidf, max_terms: 191}}
# The paper is silent on these, and on dropout and slope. They are those of its authors' code.
train: {lr: 0.01, weight_decay: 0.0005, patience: 10}
