# The YETI paper's vote, read as one over the four rows of its Table 1. It reports test F1 0.6316.
data: fakedes
task: binary
model: albert
featurizer:
  name: albert
  fine_tune: true
  lr: null  # the encoder learns at train.lr too
  max_length: 512
  lowercase: true
  strip_punctuation: true
  strip_digits: true
train:
  batch_size: 16
  lr: 1.0e-5
  warmup_steps: 100
  max_epochs: 10  # the paper does not say
  patience: 3
  monitor: accuracy
ensemble:
  vote: hard
  members:
    - {model.head: pooler, featurizer.stop_words: spanish}
    - {model.head: last_three, featurizer.stop_words: spanish}
    - {model.head: pooler}
    - {model.head: last_three}
