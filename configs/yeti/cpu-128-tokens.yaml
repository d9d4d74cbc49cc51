# Not the paper's settings: its best row, cut to 128 tokens and five epochs in bf16, for a CPU.
# For the other head, add --set model.head=pooler.
data: fakedes
task: binary
model: {name: albert, head: last_three}
featurizer:
  name: albert
  fine_tune: true
  lr: null  # the encoder learns at train.lr too
  max_length: 128
  lowercase: true
  strip_punctuation: true
  strip_digits: true
  stop_words: null
train:
  batch_size: 16
  lr: 1.0e-5
  warmup_steps: 100
  max_epochs: 5
  patience: 3
  monitor: accuracy
  precision: bf16-mixed
