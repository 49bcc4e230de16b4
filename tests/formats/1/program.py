"""A program that uses each name in format 1's docs/api.md. Change it only by the steps in CHANGELOG.md."""

import pickle
import sys
from types import SimpleNamespace

import torch

from modeling_tcl import TCLConfig, TCLModel, TCLOutput, TCLTokenizer
from tcl_absa import Analyzer, Mention, Review, build_page, compute_metrics

path, scratch = sys.argv[1:]
text = "The price is fair but the service is poor."

analyzer = Analyzer.from_pretrained(path, token=None, revision=None, device="cpu", precision="fp32")
review = analyzer(text, ["service", "soup"])
(mention,) = review.mentions
assert review == Review(text, "ok", (mention,), ("soup",))
fields = ("aspect", "mention", "mention_start", "mention_end", "prediction", "confidence", "probabilities", "context")
assert mention == Mention(*(getattr(mention, name) for name in fields))
assert list(analyzer.to_dataframe([text], aspects="price"))[-2:] == [f"p_{analyzer.labels[-1]}", "status"]
word = analyzer.explain(text, mention)[1]
assert (word.word, type(word.effect), type(word.relation), type(word.is_key_phrase)) == ("price", float, str, bool)
assert pickle.loads(pickle.dumps(analyzer))(text) == analyzer(text)
assert hasattr(build_page(analyzer), "launch")


class Calmer(TCLModel):
    def compute_losses(self, states, targets):
        return {**super().compute_losses(states, targets), "size": states.logits.square().mean()}


model, tokenizer = Calmer.from_pretrained(path), TCLTokenizer.from_pretrained(path)
assert TCLConfig.from_pretrained(path).calibration_temperature == model.config.calibration_temperature
batch = tokenizer.pad([tokenizer(text, "price"), tokenizer(text, aspect_spans=(26, 33))], return_tensors="pt")
labels = torch.tensor([2, 0])
output = model(**batch, labels=labels, sentence_index=torch.arange(2), span_tags=batch["input_ids"] * 0)
assert isinstance(output, TCLOutput) and {"size", "span", "cross_entropy"} <= set(output.losses)
assert list(output) == ["loss", "logits", "losses", "span_logits", "syntactic_vector", "semantic_vector"]
scores = compute_metrics(SimpleNamespace(predictions=output.logits.detach().numpy(), label_ids=labels.numpy()))
assert set(scores) == {"accuracy", "macro_f1"}
model.save_pretrained(scratch)
tokenizer.save_pretrained(scratch)
again = Analyzer(TCLModel.from_pretrained(scratch), TCLTokenizer.from_pretrained(scratch))
assert again(text, "service").mentions == (mention,)
print("done")
