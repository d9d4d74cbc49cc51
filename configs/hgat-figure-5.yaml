# The HGAT paper's figure 5: fake or real on BuzzFeed.
# majority and linear are not in the paper. See docs/results.md.
#   fakehin benchmark --config configs/hgat-figure-5.yaml --out runs/figure-5
data: buzzfeed
task: binary
train_ratios: [0.2, 0.4, 0.6, 0.8]
models: [svm, liwc, lp, deepwalk, line, gcn, gat, han, fakedetector, hgat, majority, linear]
