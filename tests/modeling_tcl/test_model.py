import math
from functools import partial

import pytest
import torch
from transformers import AutoModel

from modeling_tcl import TCLConfig, TCLModel
from modeling_tcl.batching import JUDGE_FIELDS, Shape, pick
from modeling_tcl.encoders import pool_pieces
from modeling_tcl.losses import dual_contrastive_loss, key_phrase_loss, orthogonal_loss
from modeling_tcl.torch_backend import collate
from tests.support import KINDS, SENTENCE, make_model

TEXTS = [SENTENCE, SENTENCE, "Bad xyzzy.", "We all thought that the wine list was short, but very well chosen."]
ASPECTS = ["price", "service", "xyzzy", "wine list"]
LABELS = torch.tensor([2, 0, 0, 2])

close = partial(torch.testing.assert_close, atol=1e-5, rtol=0)


@pytest.fixture
def build(workspace, tokenizers):
    def both(kind, **settings):
        batch = tokenizers[kind](TEXTS, ASPECTS, padding=True, return_tensors="pt")
        return make_model(workspace, tokenizers, kind, **settings), batch

    return both


def test_forward_is_the_paper_as_printed(build):
    """Eq 1-16 and 19, written out for one sentence at a time."""
    model, batch = build("pair", orthogonal_weight=0.2, syn_sem_weight=0.3, sem_syn_weight=0.4, key_phrase_weight=0.7)
    with torch.no_grad():  # sharp attention and biases that aren't zero, so that a slip shows
        for name, parameter in model.named_parameters():
            if not name.startswith("encoder."):
                parameter.add_(0.2 * torch.randn_like(parameter))
    output = model(**batch, labels=LABELS)
    pieces = model.encode(**{name: batch[name] for name in ("input_ids", "attention_mask", "token_type_ids")})
    logits, vectors, eq_9, eq_20 = [], [], [], []
    for row, n in enumerate((batch["word_ends"] > 0).sum(dim=1)):
        ranges = zip(batch["word_starts"][row, :n], batch["word_ends"][row, :n], strict=True)
        h = model.projection(torch.stack([pieces[row, start:end].mean(dim=0) for start, end in ranges]))
        h_d = model.relation_embeddings(batch["relation_ids"][row, :n])
        m_pos = batch["key_phrase_mask"][row, :n, None]
        gcn = model.semantic_convolution
        a_sem = (gcn.query(h) @ gcn.key(h).T / math.sqrt(8)).softmax(-1)
        h_sem = (a_sem @ h @ gcn.convolution.weight.T + gcn.convolution.bias).relu()
        views = []
        attentions = (model.relational_attention, model.positive_attention, model.negative_attention)
        for layer, relations in zip(attentions, (h_d, h_d * m_pos, h_d * (1 - m_pos)), strict=True):
            syn = (layer.relation_projection(relations) @ layer.word_projection(h).T / math.sqrt(8)).softmax(-1) @ h
            sem = h_sem
            for eq_12, eq_13 in zip(model.biaffine.to_syntactic, model.biaffine.to_semantic, strict=True):
                w_1, w_2 = eq_12.bilinear.weight, eq_13.bilinear.weight
                syn, sem = (syn @ w_1 @ sem.T).softmax(-1) @ sem, (sem @ w_2 @ syn.T).softmax(-1) @ syn
            views.append((syn, sem))
        m_syn, m_sem = (states[batch["aspect_mask"][row, :n].bool()].mean(dim=0) for states in views[0])
        logits.append(model.classifier(torch.cat([m_sem, m_syn])))
        vectors.append(torch.stack([m_syn, m_sem]))
        real = torch.ones(1, n, dtype=torch.bool)
        eq_9.append(key_phrase_loss(*(syn[None] for syn, _ in views), real, 1.0))
        eq_20.append(orthogonal_loss(a_sem[None], real))

    syn, sem = torch.stack(vectors).unbind(1)
    expected = {
        "cross_entropy": -torch.stack(logits).log_softmax(-1)[range(4), LABELS].mean(),
        "orthogonal": torch.cat(eq_20).mean(),
        "syn_sem": dual_contrastive_loss(syn, LABELS, sem, LABELS, 0.1).mean(),
        "sem_syn": dual_contrastive_loss(sem, LABELS, syn, LABELS, 0.1).mean(),
        "key_phrase": torch.cat(eq_9).mean(),
    }
    close(output.logits, torch.stack(logits), atol=1e-4)
    close(output.losses, expected, atol=1e-4)
    close(output.loss, torch.stack(list(expected.values())) @ torch.tensor([1, 0.2, 0.3, 0.4, 0.7]), atol=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_padding_and_batch_mates_change_nothing(build, tokenizers, kind):
    model, batch = build(kind)
    alone = [model(**tokenizers[kind](*pair, return_tensors="pt")).logits for pair in zip(TEXTS, ASPECTS, strict=True)]
    wide = tokenizers[kind](TEXTS, ASPECTS, padding="max_length", max_length=64, return_tensors="pt")
    close(model(**batch).logits, torch.cat(alone))
    close(model(**wide).logits, torch.cat(alone))
    close(model(**wide, labels=LABELS).losses, model(**batch, labels=LABELS).losses)


@pytest.mark.parametrize("kind", KINDS)
def test_relation_ids_reach_the_logits(build, kind):
    model, batch = build(kind)
    other = {**batch, "relation_ids": batch["relation_ids"] + 5}
    assert (model(**batch).logits - model(**other).logits).abs().max() > 1e-4


@pytest.mark.parametrize("kind", KINDS)
def test_every_trainable_parameter_gets_a_gradient(build, kind):
    model, batch = build(kind)
    tags = {"span_tags": batch["input_ids"] % 3} if model.span_head else {}
    model.train()(**batch, labels=LABELS, **tags).loss.backward()
    key = "word" if model.config.relation_role == "query" else "relation"
    for name, parameter in model.named_parameters():
        if parameter.requires_grad:
            assert parameter.grad is not None, name
            assert name.endswith(("key.bias", f"{key}_projection.bias")) or parameter.grad.abs().max() > 0, name


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("texts", [["[[Soup]]"], ["Good [[soup]].", "Fine [[tea]]."], ["and of [[it]]"]])
def test_degenerate_batches_have_finite_losses_and_gradients(build, tokenizers, kind, texts):
    model, _ = build(kind)
    batch = tokenizers[kind](texts, padding=True, return_tensors="pt")
    assert bool(batch["key_phrase_mask"].any()) != ("[[it]]" in texts[0])
    output = model.train()(**batch, labels=torch.full((len(texts),), 2))
    output.loss.backward()
    assert len(output.losses.keys() - {"span"}) == 5 and output.loss.isfinite()
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters() if parameter.grad is not None)


@pytest.mark.parametrize("shape", [None, Shape(sentences=5, pieces=64, aspects=9, words=64)])
@pytest.mark.parametrize("kind", ["shared", "bytes"])
def test_shared_encoding_reads_each_sentence_once(build, tokenizers, kind, shape):
    model, batch = build(kind)
    featurizer = tokenizers[kind].featurizer()
    spans = {}
    for text, aspect in zip(TEXTS, ASPECTS, strict=True):
        spans.setdefault(text, []).append((text.index(aspect), text.index(aspect) + len(aspect)))
    rows = featurizer.rows([featurizer.passages(text, own, split=False)[0] for text, own in spans.items()])
    rows = [{**row, "labels": part} for (row,), part in zip(rows, [[2, 0], [0], [2]], strict=True)]
    seen = []
    model.encoder.register_forward_hook(lambda module, inputs, output: seen.append(len(output[0])))
    shared = model(**collate(rows, pad_token_id=tokenizers[kind].pad_token_id, shape=shape))
    separate = model(**batch, labels=LABELS)
    assert seen == [5 if shape else 3, 4]
    close(shared.logits[:4], separate.logits)
    close(shared.losses, separate.losses)


def test_a_word_is_the_mean_of_its_pieces():
    states = torch.tensor([[[1.0], [3.0], [5.0]]])
    assert pool_pieces(states, torch.tensor([[0, 1, 0]]), torch.tensor([[2, 3, 0]])).flatten().tolist() == [2, 4, 0]


def test_a_researcher_can_add_a_loss_and_switch_one_off(build, tmp_path):
    model, batch = build("words", key_phrase_weight=0.0, extra_weight=2.0)

    class Extended(TCLModel):
        def compute_losses(self, states, *arguments):
            return {**super().compute_losses(states, *arguments), "extra": states.logits.square().mean()}

    extended = Extended(model.config).eval()
    extended.load_state_dict(model.state_dict())
    output = extended(**batch, labels=LABELS)
    assert "key_phrase" not in output.losses and not extended.positive_attention.word_projection.weight.requires_grad
    close(output.loss, model(**batch, labels=LABELS).loss + 2 * output.losses["extra"])
    extended.save_pretrained(tmp_path)
    close(AutoModel.from_pretrained(tmp_path, trust_remote_code=True)(**batch).logits, output.logits)


def test_the_temperature_applies_and_training_leaves_it(build):
    model, batch = build("words")
    plain = model(**batch).logits
    model.config.calibration_temperature = 2.0
    close(model(**batch).logits, plain / 2)
    model.train()(**batch, labels=LABELS)
    close(model.eval()(**batch).logits, plain / 2)


@pytest.mark.parametrize("kind", KINDS)
def test_reloading_keeps_logits_and_freezing(build, kind, tmp_path):
    model, batch = build(kind)
    model.save_pretrained(tmp_path)
    loaded = TCLModel.from_pretrained(tmp_path, attn_implementation="sdpa")
    close(loaded(**batch).logits, model(**batch).logits)
    assert loaded.get_input_embeddings().weight.requires_grad == (kind != "words")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"format_version": 3}, "Upgrade"),
        ({"encoding": "pair", "finds_aspects": True}, "needs shared"),
        ({"relation_role": "value"}, "query, key"),
        ({"syn_sem_temperature": 0}, "above 0"),
    ],
)
def test_a_bad_config_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        TCLConfig(**settings)


@pytest.mark.parametrize(("centred", "is_collapsed"), [(False, True), (True, False)])
def test_centred_updates_keep_words_apart(build, centred, is_collapsed):
    """The words start as an encoder leaves them: with three quarters of their variance in common."""
    model, batch = build("shared", centre_updates=centred, hidden_size=48)
    model.projection = torch.nn.Identity()
    states = torch.randn(*batch["input_ids"].shape, 48) + 3**0.5 * torch.randn(48)
    judged = model.judge(states, **pick(batch, JUDGE_FIELDS))
    words = torch.nn.functional.normalize(judged.syntactic_views[0, 0, judged.word_mask[0]], dim=-1)
    cosine = (words @ words.T).mean()
    assert cosine > 0.95 if is_collapsed else cosine < 0.85


def test_the_opinion_heads_ignore_padding_and_learn(build, tokenizers):
    model, batch = build("shared", finds_opinions=True, centre_updates=True, relation_values=True)
    alone = model(**tokenizers["shared"](TEXTS[2], ASPECTS[2], return_tensors="pt"))
    close(model(**batch).link_logits[2, : alone.link_logits.shape[1]], alone.link_logits[0])
    close(model(**batch).logits[2], alone.logits[0])
    tags = {"span_tags": batch["input_ids"] % 3, "opinion_tags": batch["input_ids"] % 12}
    model.train()(**batch, labels=LABELS, link_tags=batch["key_phrase_mask"], **tags).loss.backward()
    assert all(each.grad.any() for head in (model.opinion_head, model.link_head) for each in head.parameters())


@pytest.mark.parametrize(("kind", "baseline"), [("shared", "pooling"), ("pair", "spc")])
def test_a_baseline_is_a_class_of_its_own_that_reloads(build, kind, baseline, tmp_path):
    model, batch = build(kind, baseline=baseline)
    assert type(model) is not TCLModel and not hasattr(model, "biaffine")
    assert set(model(**batch, labels=LABELS).losses) == {"cross_entropy"}
    model.save_pretrained(tmp_path)
    for loader in (TCLModel.from_pretrained, partial(AutoModel.from_pretrained, trust_remote_code=True)):
        close(loader(tmp_path)(**batch).logits, model(**batch).logits)


def test_a_data_parallel_replica_runs(build):
    """`replicate` leaves a module's weights as plain attributes, so `parameters()` is empty."""
    model, batch = build("shared")
    model.train().static_shapes = True
    for module in model.modules():
        weights, module._parameters = module._parameters, {}
        vars(module).update(weights)
    assert model(**batch, labels=LABELS, span_tags=batch["input_ids"] % 3).loss.isfinite()
