"""Teaching the whole model through the stock calls: the tokenizer's targets, PEFT, `fine_tune`."""

import json
import os
import sys

import pandas as pd
import pytest
import torch
from huggingface_hub import ModelCard
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import DataCollatorWithPadding

from modeling_tcl import TCLModel
from modeling_tcl.handler import EndpointHandler
from preprocessing.sources.sample import example_reviews
from tcl_absa import Analyzer, fine_tune, model_path
from tcl_absa.checkpoints.loading import load_checkpoint
from tests.fake_hub import TOKEN
from tests.support import ROOT, SENTENCE, run_python, without_modules

EXAMPLES = [json.loads(line) for line in (ROOT / "examples/own_mentions.jsonl").read_text().splitlines()]
TEXTS, MENTIONS = ([each[name] for each in EXAMPLES] for name in ("text", "mentions"))
STRANGER = """
import runpy
from huggingface_hub import snapshot_download
runpy.run_path(sys.argv[1])["main"](*sys.argv[2:])
folder = snapshot_download("me/taught")
print(runpy.run_path(folder + "/handler.py")["EndpointHandler"](folder)({"inputs": "The saddle is rather snerdy."}))
"""


@pytest.mark.parametrize("python", [sys.executable, *filter(None, [os.environ.get("OLDER_PYTHON")])])
def test_lora_and_trainer_teach_a_word_that_the_pushed_model_finds(real_cache, hub, tmp_path, python):
    code = without_modules("modeling_tcl", "preprocessing", "tcl_absa") + STRANGER
    files = [ROOT / "examples/teach_with_lora.py", model_path(), ROOT / "examples/own_mentions.jsonl", "me/taught"]
    env = {"HF_ENDPOINT": hub.url, "HF_TOKEN": TOKEN, "HF_HOME": tmp_path / "home", "HF_HUB_OFFLINE": None}
    printed = run_python("-c", code, *files, python=python, cwd=tmp_path, HF_DATASETS_OFFLINE=1, timeout=600, **env)
    by_pipeline, by_handler = printed.splitlines()[-2:]
    assert by_pipeline == by_handler and "'negative'" in by_handler and "snerdy'" in by_handler
    card = ModelCard(hub.repos["me/taught"]["files"]["README.md"].decode())
    assert card.data.base_model.endswith("all-MiniLM-L6-v2") and card.data.license and "non-commercial" in card.text


def test_the_stock_collator_lays_out_every_target(opinion_checkpoint):
    loaded = load_checkpoint(opinion_checkpoint)
    encoded = loaded.tokenizer(TEXTS, mentions=MENTIONS)
    rows = [{name: values[at] for name, values in encoded.items()} for at in range(len(TEXTS))]
    batch = DataCollatorWithPadding(loaded.tokenizer)(rows)
    assert len(batch["labels"]) == sum(map(len, MENTIONS)) and batch["request_tags"].sum() == 1
    assert len(batch["input_ids"]) == len(TEXTS) + 1, "one text has two sentences"
    assert (batch["link_tags"][batch["word_ends"][batch["sentence_index"]] == 0] == -100).all()
    assert rows[0] == dict(loaded.tokenizer(TEXTS[0], mentions=MENTIONS[0]))
    at_once = loaded.tokenizer(TEXTS, mentions=MENTIONS, padding=True, return_tensors="pt")
    torch.testing.assert_close(dict(at_once), dict(batch))
    output = loaded.model.train()(**batch, output_hidden_states=True, output_attentions=True)
    assert {"span", "opinion", "link", "key_phrase"} <= set(output.losses)
    assert output.attentions[0].shape[-1] == output.hidden_states[-1].shape[1] == batch["input_ids"].shape[1]
    with pytest.raises(ValueError, match="labels that the model lacks: angry"):
        loaded.tokenizer("Bad tea", mentions=[{"aspect": (4, 7), "label": "angry"}])


def test_every_adapter_learns_and_its_folder_reloads_alike(opinion_checkpoint, own_cache, tmp_path):
    loaded = load_checkpoint(opinion_checkpoint)
    assert loaded.model.config.calibration_temperature != 1
    model = get_peft_model(loaded.model, LoraConfig(task_type="SEQ_CLS", target_modules="all-linear")).train()
    model(**loaded.tokenizer(TEXTS, mentions=MENTIONS, padding=True, return_tensors="pt")).loss.backward()
    assert [name for name, each in model.named_parameters() if each.requires_grad and each.grad is None] == []
    torch.optim.SGD(model.parameters(), lr=0.05).step()
    model.save_pretrained(tmp_path / "adapter")
    inputs = loaded.tokenizer(SENTENCE, "price", return_tensors="pt")
    expected = model.eval()(**inputs).logits
    again = PeftModel.from_pretrained(TCLModel.from_pretrained(opinion_checkpoint), tmp_path / "adapter")
    torch.testing.assert_close(again(**inputs).logits, expected)
    (mention,) = Analyzer.from_pretrained(tmp_path / "adapter")(SENTENCE, "price").mentions
    assert list(mention.probabilities.values()) == pytest.approx(expected.softmax(-1)[0].tolist(), abs=1e-4)


def test_heads_without_tags_keep_what_they_found(opinion_checkpoint):
    def drift(keeps):
        torch.manual_seed(0)
        loaded = load_checkpoint(opinion_checkpoint)
        model, texts = loaded.model, example_reviews()[:12]
        batch = loaded.tokenizer(texts, aspect_spans=[(0, 2)] * 12, truncation=True, padding=True, return_tensors="pt")
        before, optimizer = model(**batch).span_logits.softmax(-1), torch.optim.Adam(model.parameters(), 1e-3)
        model.train().keeps_untaught_heads = keeps
        for _ in range(25):
            optimizer.zero_grad()
            model(**batch, labels=torch.arange(12) % 3).loss.backward()
            optimizer.step()
        return (model.eval()(**batch).span_logits.softmax(-1) - before)[batch["attention_mask"].bool()].abs().mean()

    assert drift(True) < drift(False) / 2


def test_fine_tune_takes_mentions_and_names_a_mistake(opinion_checkpoint, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "preprocessing.py").write_text("raise SystemExit('imported')")
    output = fine_tune(opinion_checkpoint, pd.DataFrame(EXAMPLES), "mine", settings={"learning_rate": 0.005})
    answers = EndpointHandler(str(output)).pipeline(TEXTS[:2], batch_size=2)
    assert [(own[0]["aspect"], own[0]["label"]) for own in answers] == [("chain", "negative"), ("pedals", "negative")]
    with pytest.raises(ValueError, match="mine exists"):
        fine_tune(opinion_checkpoint, EXAMPLES, "mine")
