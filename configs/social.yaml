# The social benchmarks on their published splits, with five seeds. The Twitter sets are reported in accuracy
# and in the F1 of each class, and FANG in ROC AUC. See docs/reference/benchmark.md.
#
#   fakehin benchmark --config configs/social.yaml --out runs/social

data:
  - {name: twitter15, splits: events}
  - {name: twitter16, splits: events}
  - {name: twitter15, splits: glan}
  - {name: twitter16, splits: glan}
  - {name: fang, train_percent: 10}
  - {name: fang, train_percent: 30}
  - {name: fang, train_percent: 50}
  - {name: fang, train_percent: 70}
  - {name: fang, train_percent: 90}
models: [svm, linear, lp, gcn, hgat, hgat-plus]
versus: hgat-plus
