# Not the paper's settings: the same encoder with settings chosen on the development file.
# The text keeps its punctuation, the head reads the mean state and learns faster, and the rate falls.
data: fakedes
task: binary
model: {name: albert, head: mean}
featurizer:
  name: albert
  fine_tune: true
  lr: 3.0e-5
  layers: 8
  max_length: 512
  long_texts: head_tail
  lowercase: false
  strip_punctuation: false
  strip_digits: false
train:
  batch_size: 16
  lr: 1.0e-3
  warmup_steps: 20
  schedule: linear
  max_epochs: 6
  patience: 6
  monitor: accuracy
  precision: bf16-mixed
