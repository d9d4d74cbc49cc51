# A desk's own tables, described once. The files are synthetic: every claim and name is invented.
#
#   fakehin fit --data configs/own-data.yaml --task binary --out runs/own-data
#   fakehin predict --ckpt runs/own-data/best.ckpt configs/own-data/synthetic-new.csv --rank

path: own-data/synthetic-verdicts.csv  # relative to this file
text_column: [Headline, Claim]
label_column: Ruling
id_column: Ref
date_column: Checked  # so the split is by time
date_order: day-first

scale: [Fabricated, Misleading, Mostly right, Right]  # from the least true to the most
merge_labels:
  Misleading: [Missing context]
fake_labels: [Fabricated, Misleading]
real_labels: [Mostly right, Right]
ignore_labels: [Pending, Satire]

nodes:
  creator:
    column: Speaker
    separator: ""  # `Vell, Ada` is one name
    profile_table: own-data/synthetic-speakers.csv  # Role and Town are words, and Followers is a number
    aliases:
      The Daily Klaxon: [Daily Klaxon, The Klaxon]
  subject: Tags
  sharer:
    link_table:
      path: own-data/synthetic-shares.csv
      id_column: Ref
      name_column: Account
      weight_column: Times
      kind_column: Stance
      time_column: Seconds

node_links:
  follows:
    path: own-data/synthetic-follows.csv
    source_type: sharer

# Articles can have numbers and vectors too. Every new file then needs them.
#
# number_columns: [Likes, Replies]
# vectors:
#   image: images.npy  # or a column of lists
