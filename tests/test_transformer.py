"""The `transformer` featurizer: reading texts, pooling, the cache, and finding an encoder."""

import json
import multiprocessing
import os
import pickle
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from encoders import POSITIONS, TEXTS, WORDS, directly, save_tokenizer, tiny_albert

import fakehin
from fakehin.errors import UserError
from fakehin.featurizers.encoder import frozen, linear, network, source
from fakehin.featurizers.encoder.cache import VectorCache
from fakehin.featurizers.encoder.cleaning import clean, stop_words_of
from fakehin.featurizers.transformer import Transformer
from fakehin.inference import storage

LONG = " ".join(WORDS[:70])
MIXED = [*TEXTS[:6], "", LONG, "a"]


@pytest.fixture(scope="module")
def albert(tmp_path_factory):
    return tiny_albert(tmp_path_factory.mktemp("albert"))


@pytest.fixture
def copy(albert, tmp_path):
    return Path(shutil.copytree(albert, tmp_path / "encoder"))


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FAKEHIN_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def read(monkeypatch):
    """The shape of each batch that reaches a network."""
    shapes, pool = [], network.Encoder._pool

    def recorded(self, tokens):
        shapes.append(tokens.shape)
        return pool(self, tokens)

    monkeypatch.setattr(network.Encoder, "_pool", recorded)
    return shapes


@pytest.fixture
def no_hub(monkeypatch):
    def refuse(*_, **__):
        raise OSError("There is no connection.")

    monkeypatch.setattr("huggingface_hub.snapshot_download", refuse)


def fitted(encoder, texts=(), **options):
    featurizer = Transformer(Transformer.Options.parse({"encoder": str(encoder), "scale": "none"} | options))
    featurizer.fit(texts)
    return featurizer


def restored(featurizer):
    fresh = Transformer(featurizer.options)
    fresh.load_state(storage.unpack(storage.pack(featurizer.state())))
    return fresh


def tokens_of(featurizer, text):
    row = featurizer.transform([text])[0]
    return featurizer._windows.tokenizer.convert_ids_to_tokens(row.tolist())


def write_json(path, contents):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | contents))


POOLINGS = {
    "mean": lambda output: output.last_hidden_state[0].mean(0),
    "cls": lambda output: output.last_hidden_state[0, 0],
    "pooler": lambda output: output.pooler_output[0],
    "last_three": lambda output: torch.cat([output.hidden_states[layer][0, 0] for layer in (2, 3, 4)]),
    "max": lambda output: output.last_hidden_state[0].amax(0),
    "last_token": lambda output: output.last_hidden_state[0, -1],
}


@pytest.mark.parametrize("pooling", POOLINGS)
def test_pooling_matches_transformers(pooling, albert):
    expected = torch.stack([POOLINGS[pooling](output) for output in directly(albert, MIXED)])
    np.testing.assert_allclose(fitted(albert, pooling=pooling).transform(MIXED), expected, atol=1e-5)


@pytest.mark.parametrize("family", ["Roberta", "DistilBert", "GPT2", "T5"])
def test_other_families_of_network(family, tmp_path):
    import transformers

    sizes = {"vocab_size": len(WORDS) + 4, "hidden_size": 8, "num_attention_heads": 2, "num_hidden_layers": 1}
    sizes |= {"intermediate_size": 8, "hidden_dim": 8, "d_ff": 8, "num_decoder_layers": 1, "pad_token_id": 0}
    sizes |= {} if family == "T5" else {"max_position_embeddings": 34 if family == "Roberta" else 32}
    model = getattr(transformers, f"{family}Model")(getattr(transformers, f"{family}Config")(**sizes)).eval()
    model.save_pretrained(tmp_path)
    save_tokenizer(tmp_path)
    featurizer = fitted(tmp_path, fine_tune=True)
    encoder = model.encoder if family == "T5" else model

    rows = [torch.tensor(featurizer.transform([text])).long() for text in MIXED]
    expected = torch.cat([encoder(row).last_hidden_state.mean(1) for row in rows]).detach()
    np.testing.assert_allclose(fitted(tmp_path).transform(MIXED), expected, atol=1e-5)
    restored(featurizer).projection(3).load_state_dict(featurizer.projection(3).state_dict())


def test_gradients_match_transformers(albert):
    from transformers import AutoModel

    featurizer, plain = fitted(albert, fine_tune=True), AutoModel.from_pretrained(albert)
    encoder, tokens = featurizer.encoder("pooler"), torch.tensor(featurizer.transform(MIXED)).long()
    encoder(tokens).mean().backward()
    plain(tokens.clamp(min=0), attention_mask=tokens >= 0).pooler_output.mean().backward()
    torch.testing.assert_close(*([w.grad for w in each.parameters()] for each in (encoder, plain)))


def test_long_texts_are_cut_as_asked(albert):
    def cut(count, **options):
        return tokens_of(fitted(albert, fine_tune=True, max_length=8, **options), " ".join(WORDS[:count]))

    def window(*words):
        return ["[CLS]", *words, "[SEP]"]

    assert cut(20) == window(*WORDS[:6])
    assert cut(20, long_texts="head_tail") == window(*WORDS[:3], *WORDS[17:20])
    assert cut(5, long_texts="head_tail") == window(*WORDS[:5])
    assert cut(8, long_texts="chunks") == window(*WORDS[:6]) + window(*WORDS[6:8])
    assert cut(20, long_texts="chunks", max_chunks=2) == window(*WORDS[:6]) + window(*WORDS[6:12])
    assert cut(7, long_texts="chunks", prefix="query ") == window("query", *WORDS[:5]) + window(
        "query", *WORDS[5:7]
    )


def test_chunks_are_averaged_by_length(albert):
    parts = [" ".join(WORDS[start : min(start + 30, 70)]) for start in (0, 30, 60)]
    states = torch.cat([output.last_hidden_state[0] for output in directly(albert, parts)])
    vectors = fitted(albert, long_texts="chunks").transform(["a", LONG])
    np.testing.assert_allclose(vectors[1], states.mean(0), atol=1e-5)


def test_a_text_cannot_smuggle_in_special_tokens(albert):
    assert tokens_of(fitted(albert, fine_tune=True), "a [SEP] a <pad>").count("[SEP]") == 1


@pytest.mark.parametrize("seed", range(6))
def test_a_vector_depends_on_its_own_text_alone(seed, albert, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setitem(network.TOKENS_AT_ONCE, "cpu", rng.choice([1, 70, 2048]))
    options = {"pooling": list(POOLINGS)[seed], "long_texts": ["head", "head_tail", "chunks"][seed % 3]}
    texts = [" ".join(rng.choices(WORDS, k=rng.randrange(80))) for _ in range(12)]
    featurizer, tuned = fitted(albert, cache=False, **options), fitted(albert, fine_tune=True, **options)
    together = featurizer.transform(texts)

    np.testing.assert_allclose(together, [featurizer.transform([text])[0] for text in texts], atol=1e-5)
    encoder = tuned.encoder(options["pooling"]).eval()
    np.testing.assert_allclose(
        together, encoder(torch.tensor(tuned.transform(texts)).long()).detach(), atol=1e-5
    )


def test_scales(albert):
    raw, training = fitted(albert).transform(TEXTS[:60]), TEXTS[:40]
    unit = fitted(albert, scale="unit").transform(TEXTS[:60])
    standard = restored(fitted(albert, training, scale="standard")).transform(TEXTS[:60])

    np.testing.assert_allclose(unit, raw / np.linalg.norm(raw, axis=1, keepdims=True), atol=1e-6)
    np.testing.assert_allclose(standard, (raw - raw[:40].mean(0)) / raw[:40].std(0) / 4, atol=1e-5)
    assert not fitted(albert, ["a", "a"], scale="standard").transform(TEXTS[:3]).any()


def test_the_four_preprocessing_steps():
    def cleaned(text, language=None, **steps):
        return clean([text], Transformer.Options(**steps), stop_words_of(language) if language else [])[0]

    text = "¡El Niño de 2018 costó $5, según «Ana»!"
    assert cleaned(text) == text
    assert cleaned(text, lowercase=True) == text.lower()
    assert cleaned(text, strip_punctuation=True) == "El Niño de 2018 costó 5 según Ana"
    assert cleaned(text, strip_digits=True) == "¡El Niño de costó $, según «Ana»!"
    assert (
        cleaned(text, "spanish", lowercase=True, strip_punctuation=True, strip_digits=True)
        == "niño costó ana"
    )
    assert cleaned("They don\u2019t tax the theatre", "english", strip_punctuation=True) == "tax theatre"
    with pytest.raises(UserError, match="Did you mean 'spanish'"):
        stop_words_of("spansh")


@pytest.mark.parametrize(
    "published",
    [{"pooling_mode": "cls"}, {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}],
)
def test_a_sentence_encoder_is_read_as_published(published, copy):
    write_json(copy / "1_Pooling" / "config.json", published)
    write_json(copy / "sentence_bert_config.json", {"max_seq_length": 12})
    write_json(copy / "config_sentence_transformers.json", {"prompts": {"Classification": "query "}})
    (expected,) = directly(copy, ["query " + " ".join(WORDS[:9])])

    np.testing.assert_allclose(fitted(copy).transform([LONG]), expected.last_hidden_state[:, 0], atol=1e-5)
    assert fitted(copy, prefix="", pooling="mean").recipe.prefix == ""


def test_e5_gets_its_prefix(copy):
    assert fitted(copy).recipe.prefix == ""
    assert fitted(copy.rename(copy.with_name("multilingual-e5-base"))).recipe.prefix == "query: "


def test_more_tokens_than_positions_is_cut_back_with_a_warning(albert, capfd):
    assert fitted(albert, fine_tune=True, max_length=512).transform([LONG]).shape == (1, POSITIONS)
    assert f"at most {POSITIONS} tokens" in capfd.readouterr().err


def test_each_distinct_text_is_read_once_in_batches_of_like_length(albert, read, monkeypatch):
    monkeypatch.setitem(network.TOKENS_AT_ONCE, "cpu", 128)
    featurizer = fitted(albert, cache=False)
    texts = [" ".join(WORDS[start : start + length]) for start in range(16) for length in (6, 30)]
    read.clear()
    featurizer.transform(texts * 3)
    assert read == [(4, 32)] * 4 + [(16, 8)]


def test_the_cache_is_by_text_revision_and_settings(copy, read):
    def rows_read(texts, **options):
        featurizer = fitted(copy, **options)
        read.clear()
        np.testing.assert_allclose(
            featurizer.transform(texts), fitted(copy, cache=False, **options).transform(texts), atol=1e-5
        )
        return sum(rows for rows, _ in read) - 1 - len(texts)  # less those of the uncached one

    assert rows_read(TEXTS[:5]) == 5
    assert rows_read(TEXTS[3:8]) == 3
    assert rows_read(TEXTS[:8], scale="unit") == 0
    for change in ({"pooling": "cls"}, {"max_length": 8}, {"prefix": "a "}, {"long_texts": "chunks"}):
        assert rows_read(TEXTS[:2], **change) == 2
    tiny_albert(copy, seed=1)
    assert rows_read(TEXTS[:2]) == 2


def test_an_interrupted_run_keeps_what_it_embedded(albert, read, monkeypatch):
    monkeypatch.setitem(network.TOKENS_AT_ONCE, "cpu", 1)
    featurizer, pool = fitted(albert), network.Encoder._pool
    with monkeypatch.context() as patch:
        patch.setattr(network.Encoder, "_pool", lambda *given: pool(*given) if len(read) < 4 else sys.exit())
        with pytest.raises(SystemExit):
            featurizer.transform(TEXTS[:5])
    read.clear()
    featurizer.transform(TEXTS[:5])
    assert len(read) == 2


def _write(first, killed):
    cache = VectorCache({})
    for number in range(first, first + 30):
        cache.put({str(number): np.full(4, number)})
        cache.flush()
    if killed:
        database = sqlite3.connect(cache.path, timeout=60)
        database.execute("PRAGMA cache_size = 1")  # so that the half-done change reaches the file
        database.execute("UPDATE vectors SET vector = zeroblob(20000)")
        os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_runs_share_the_cache_and_one_may_be_killed(capfd):
    context = multiprocessing.get_context("fork")
    writers = [context.Process(target=_write, args=(first, first == 20)) for first in (0, 20, 40)]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()

    found = VectorCache({}).get([str(number) for number in range(70)])
    assert [writer.exitcode for writer in writers] == [0, -signal.SIGKILL, 0]
    assert {text: list(vector) for text, vector in found.items()} == {str(n): [n] * 4 for n in range(70)}
    assert not capfd.readouterr().err


@pytest.mark.parametrize("fault", ["damaged", "unwritable"])
def test_a_broken_cache_only_warns(fault, albert, tmp_path, monkeypatch, capfd):
    featurizer = fitted(albert)
    expected = featurizer.transform(MIXED)
    (file,) = (tmp_path / "cache" / "embeddings").iterdir()
    file.write_bytes(b"nonsense" * 1000)
    if fault == "unwritable":
        monkeypatch.setenv("FAKEHIN_CACHE", str(file))
    np.testing.assert_allclose(featurizer.transform(MIXED), expected, atol=1e-5)
    assert capfd.readouterr().err.count("Embeddings are not cached") == 1


def test_another_fold_embeds_nothing_for_any_node_type(albert, read, tmp_path):
    featurizer = {"name": "transformer", "encoder": albert}
    settings = {"featurizer": featurizer, "nodes.subject.featurizer": featurizer, "train.max_epochs": 2}
    first = fakehin.fit({"name": "demo", "articles": 200}, "hgat", out=tmp_path / "0", **settings)
    assert sum(rows for rows, _ in read) > 200
    read.clear()
    fakehin.fit(config=first.folder / "config.yaml", split={"kind": "folds", "fold": 1}, out=tmp_path / "1")
    assert fakehin.test(first.checkpoint)["confusion"] == first.metrics["confusion"]
    assert read == []


def test_with_everything_cached_transformers_is_not_imported(albert):
    fitted(albert).transform(["a"])
    script = (
        "import sys; from fakehin.featurizers.transformer import Transformer as T\n"
        "f = T(T.Options(encoder=sys.argv[1])); f.fit(['a']); f.transform(['a'])\n"
        "assert 'transformers' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, albert], check=True)


def test_each_projection_is_fresh_and_the_featurizer_travels(albert):
    featurizer = fitted(albert, fine_tune=True)
    first, second = featurizer.projection(4), pickle.loads(pickle.dumps(featurizer)).projection(4)
    tokens = torch.tensor(featurizer.transform(MIXED)).long()
    first(tokens).sum().backward()

    torch.testing.assert_close(first[0].state_dict(), second[0].state_dict())
    assert all(weight.grad is not None for weight in first.parameters())  # or DDP would fail
    assert all(weight.grad is None for weight in featurizer.projection(4).parameters())
    assert first(tokens[:0, :1]).shape == (0, 4)


def test_a_frozen_folder_may_move_but_not_change(copy, tmp_path, monkeypatch):
    featurizer = restored(fitted(copy, cache=False))
    expected = featurizer.transform(MIXED)
    frozen._load.cache_clear()
    (tmp_path / "elsewhere").mkdir()
    moved = copy.rename(tmp_path / "elsewhere" / copy.name)
    with pytest.raises(UserError, match=f"{copy}, which is missing or has changed"):
        featurizer.transform(MIXED)

    monkeypatch.chdir(moved.parent)
    np.testing.assert_array_equal(featurizer.transform(MIXED), expected)
    frozen._load.cache_clear()
    tiny_albert(moved, seed=1)
    with pytest.raises(UserError, match="missing or has changed"):
        featurizer.transform(MIXED)


def test_a_frozen_checkpoint_records_its_revision_and_says_what_to_fetch(copy, no_hub, monkeypatch):
    commit = "c0ffee00" * 5
    snapshot = copy.rename(copy.with_name(commit))
    with monkeypatch.context() as patch:
        patch.setattr("huggingface_hub.snapshot_download", lambda *_, **__: str(snapshot))
        featurizer = restored(fitted("someone/encoder"))
    source._download.cache_clear()
    frozen._load.cache_clear()

    assert featurizer.state()["source"] == {"name": "someone/encoder", "revision": commit}
    with pytest.raises(
        UserError, match=f"no connection(.|\n)*hf download someone/encoder --revision {commit}"
    ):
        featurizer.transform(["a"])


@pytest.mark.parametrize("model_type", ["albert", "brand-new"])
def test_remote_code_is_never_run(model_type, copy, tmp_path, monkeypatch):
    monkeypatch.setattr("builtins.input", lambda *_: "y")
    (copy / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    classes = {"AutoConfig": "custom.Config", "AutoModel": "custom.Model"}
    write_json(copy / "config.json", {"model_type": model_type, "auto_map": classes})
    write_json(copy / "config.json", {"attn_implementation": "someone/kernel"})
    write_json(copy / "tokenizer_config.json", {"auto_map": {"AutoTokenizer": [None, "custom.Tokenizer"]}})
    if model_type == "albert":
        assert fitted(copy).dim == 16
    else:
        with pytest.raises(UserError, match="code of its own"):
            fitted(copy)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (lambda at: (at / "config.json").unlink(), {}, "has no config.json"),
        (lambda at: (at / "config.json").write_text("{"), {}, "not valid JSON"),
        (lambda at: (at / "model.safetensors").write_text("cut short"), {}, "Cannot load the encoder"),
        (lambda at: [file.unlink() for file in at.glob("tokenizer*")], {}, "has no tokenizer"),
        (lambda at: write_json(at / "config.json", {"inner_group_num": 2}), {}, "lacks weights"),
        (lambda at: tiny_albert(at, pooler=False), {"pooling": "pooler"}, "no pretrained pooler"),
        (lambda at: tiny_albert(at, num_hidden_layers=2), {"pooling": "last_three"}, "fewer than three"),
        (shutil.rmtree, {}, "is not a folder, and cannot be fetched"),
        (str, {"prefix": "a " * 40}, "leaves no room"),
        (str, {"fine_tune": True, "scale": "standard"}, "unit or none"),
    ],
)
def test_mistakes_are_explained(spoil, options, message, copy, no_hub):
    spoil(copy)
    with pytest.raises(UserError, match=message):
        fitted(copy, **options)


def test_a_missing_extra_gives_the_install_command(albert, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(UserError, match=r"pip install .*\[transformers\]"):
        fitted(albert, fine_tune=True)


def test_real_weights_give_what_sentence_transformers_gives():
    featurizer = Transformer()
    try:
        featurizer.fit([])
    except UserError as error:
        if "cannot be fetched" not in str(error):
            raise
        pytest.skip("needs all-MiniLM-L6-v2 from Hugging Face")
    from sentence_transformers import SentenceTransformer

    texts = ["Taxes went up.", "The government raised levies.", "A cat won the race.", "", "¿Qué? " * 200]
    vectors = featurizer.transform(texts)
    peer = SentenceTransformer(str(featurizer.source.folder()), device="cpu")
    np.testing.assert_allclose(vectors, peer.encode(texts), atol=1e-5)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.3


def test_linear_layers_give_the_same_whichever_library_multiplies(monkeypatch):
    layer, inputs = torch.nn.Linear(8, 5), torch.randn(3, 4, 8)
    expected = layer(inputs).detach()
    linear.use_onednn(layer)
    monkeypatch.setattr(linear, "CLEAR_GAIN", 0)
    for operators in (torch.ops.mkldnn, object()):
        monkeypatch.setattr(torch.ops, "mkldnn", operators)
        linear.onednn_is_faster.cache_clear()
        with torch.no_grad():
            torch.testing.assert_close(layer(inputs), expected)
    assert not linear.onednn_is_faster()
