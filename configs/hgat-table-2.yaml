# The HGAT paper's Table II: six classes on PolitiFact. The data is LIAR, not the paper's own crawl.
# majority and linear are not in the paper. See docs/results.md.
#   fakehin benchmark --config configs/hgat-table-2.yaml --out runs/table-2
data: politifact
task: multiclass
train_ratios: [0.2, 0.4, 0.6, 0.8]
models: [svm, liwc, lp, deepwalk, line, gcn, gat, han, fakedetector, hgat, majority, linear]
