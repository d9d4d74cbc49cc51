# The HGAT paper's figure 6: schema-level attention against equal weights. See docs/results.md.
# With --reuse runs/figure-4 --reuse runs/figure-5, hgat's runs are copied and not made again.
#   fakehin benchmark --config configs/hgat-figure-6.yaml --out runs/figure-6
data: [politifact, buzzfeed]
task: binary
train_ratios: [0.2, 0.4, 0.6, 0.8]
models: [hgat, hgat-no-schema]
