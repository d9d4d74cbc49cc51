# The YETI paper's vote, read as one over five folds of its best row. It reports test F1 0.6316.
data: fakedes
task: binary
model: {name: albert, head: last_three}
featurizer:
  name: albert
  fine_tune: true
  lr: null  # the encoder learns at train.lr too
  max_length: 512
  lowercase: true
  strip_punctuation: true
  strip_digits: true
  stop_words: null
train:
  batch_size: 16
  lr: 1.0e-5
  warmup_steps: 100
  max_epochs: 10  # the paper does not say
  patience: 3
  monitor: accuracy
ensemble:
  vote: hard
  folds: 5  # of the training and development articles together
