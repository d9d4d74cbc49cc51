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
    profile_table: own-data/synthetic-speakers.csv
  subject: Tags
  sharer:
    link_table:
      path: own-data/synthetic-shares.csv
      id_column: Ref
      name_column: Account
