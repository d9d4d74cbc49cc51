# hgat-plus on LIAR's ten folds, with and without a frozen encoder. The results are in docs/results.md.
#
#   fakehin benchmark --config configs/hgat-plus.yaml --task multiclass
#   fakehin benchmark --config configs/hgat-plus.yaml --task binary

data: politifact
models:
  - hgat-plus
  - with-minilm: {model: hgat-plus, featurizer: transformer}
  - linear
  - linear-on-its-inputs:
      model: linear
      featurizer: [{name: tfidf, max_terms: 100000, sublinear: true}, phrases]
      nodes.context: {name: column, featurizer: {name: tfidf, max_terms: null, ngrams: [1, 2], min_texts: 2}}
