"""A tiny ALBERT, built on the spot, which knows the words of the demo."""

import re

import torch

from fakehin.data.datasets.demo import Demo

POSITIONS = 32
SPECIAL = {"pad_token": "<pad>", "unk_token": "<unk>", "cls_token": "[CLS]", "sep_token": "[SEP]"}
TEXTS = Demo(Demo.Options(articles=300)).records().articles["text"].to_list()
WORDS = sorted({"a", "query", *re.findall(r"[a-z]+", " ".join(TEXTS).lower())})


def save_tokenizer(folder, words=WORDS):
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
    from transformers import PreTrainedTokenizerFast

    ids = {token: number for number, token in enumerate([*SPECIAL.values(), *words])}
    tokenizer = Tokenizer(models.WordLevel(ids, unk_token="<unk>"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", ids["[SEP]"]), ("[CLS]", ids["[CLS]"]))
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, **SPECIAL).save_pretrained(folder)


def tiny_albert(folder, seed=0, pooler=True, words=WORDS, **changes):
    """Save the encoder and its tokenizer in `folder`, and give its name."""
    from transformers import AlbertConfig, AlbertModel

    sizes = {
        "vocab_size": len(SPECIAL) + len(words),
        "embedding_size": 16,
        "hidden_size": 16,
        "intermediate_size": 32,
        "num_attention_heads": 2,
        "num_hidden_layers": 4,
        "max_position_embeddings": POSITIONS,
        "initializer_range": 0.2,
    }
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        AlbertModel(AlbertConfig(**sizes | changes), add_pooling_layer=pooler).save_pretrained(folder)
    save_tokenizer(folder, words)
    return str(folder)


def directly(folder, texts):
    """What `transformers` itself gives for each text alone, with every layer's states."""
    from transformers import AutoModel, AutoTokenizer

    tokenizer, network = AutoTokenizer.from_pretrained(folder), AutoModel.from_pretrained(folder)
    inputs = [tokenizer(text, truncation=True, max_length=POSITIONS, return_tensors="pt") for text in texts]
    with torch.no_grad():
        return [network(given["input_ids"], output_hidden_states=True) for given in inputs]
