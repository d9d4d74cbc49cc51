"""Time frozen embedding beside sentence-transformers, with the encoder loaded and the cache off.

python benchmarks/embedding.py [ENCODER]
"""

import statistics
import sys
import time

import numpy as np
from sentence_transformers import SentenceTransformer

from fakehin.config import Choice
from fakehin.data.loading import load_data
from fakehin.featurizers.transformer import Transformer
from fakehin.inference.trained_model import choose_device

ROUNDS = 3
SAMPLES = {"politifact": 1000, "buzzfeed": 96}  # short statements, and whole articles


def timed(embed, texts):
    started = time.perf_counter()
    vectors = embed(texts)
    return time.perf_counter() - started, vectors


def main(encoder=None):
    ours = Transformer(Transformer.Options(cache=False, **{"encoder": encoder} if encoder else {}))
    ours.device = choose_device()
    ours.fit([])
    peer = SentenceTransformer(str(ours.source.folder()), device=str(ours.device))
    contenders = ours.transform, lambda texts: peer.encode(texts, normalize_embeddings=True)
    for data, count in SAMPLES.items():
        # Distinct texts, since only fakehin skips repeats.
        texts = load_data(Choice(name=data)).records.articles["text"].unique(maintain_order=True)
        texts = texts.head(count).to_list()
        for embed in contenders:
            embed(texts[:8])
        # In turns, so that a busy moment slows both.
        rounds = [[timed(embed, texts) for embed in contenders] for _ in range(ROUNDS)]
        mine, theirs = (statistics.median(turn[side][0] for turn in rounds) for side in (0, 1))
        (_, vectors), (_, expected) = rounds[0]
        print(
            f"{data:<10} {count:>5} texts   fakehin {count / mine:6.1f}/s   "
            f"sentence-transformers {count / theirs:6.1f}/s   {theirs / mine:.2f}x   "
            f"(largest difference {np.abs(vectors - expected).max():.0e})"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
