# The HGAT paper's figure 4: fake or real on PolitiFact. The data is LIAR, not the paper's own crawl.
# majority and linear are not in the paper. See docs/results.md.
#   fakehin benchmark --config configs/hgat-figure-4.yaml --out runs/figure-4
data: politifact
task: binary
train_ratios: [0.2, 0.4, 0.6, 0.8]
models: [svm, liwc, lp, deepwalk, line, gcn, gat, han, fakedetector, hgat, majority, linear]
