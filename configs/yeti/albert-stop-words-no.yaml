# Table 1 of the YETI paper: ALBERT, stop words "No". It reports accuracy 0.7762, F1 0.7758.
data: fakedes
task: binary
model: {name: albert, head: pooler}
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
