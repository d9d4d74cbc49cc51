# HGAT on FakeDeS, with a frozen multilingual encoder beside TF-IDF. Chosen on the development file.
data: fakedes
model: hgat
featurizer:
  - {name: tfidf, ngrams: [1, 2], max_terms: 20000, sublinear: true}
  - {name: tfidf, unit: char, ngrams: [2, 5], max_terms: 30000, sublinear: true}
  - {name: transformer, encoder: FacebookAI/xlm-roberta-base, max_length: 256, scale: standard}
