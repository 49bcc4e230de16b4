"""Another encoder or another language is only a recipe file."""

import pytest
import torch
import transformers

from tcl_absa.checkpoints.loading import load_checkpoint
from tests.support import SENTENCE, sample_rows, write_csv

SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 48}
EXTRAS = {
    "deberta-v2": {"relative_attention": True, "pos_att_type": ["p2c", "c2p"], "position_biased_input": False},
    "modernbert": {"local_attention": 8, "bos_token_id": 0, "eos_token_id": 2, "cls_token_id": 0, "sep_token_id": 2},
    "xlm-roberta": {},
}
HEADER = ["text", "aspect", "label", "start", "end"]


@pytest.mark.parametrize("kind", EXTRAS)
def test_other_encoders_train_reload_and_ignore_padding(kind, workspace, recipe, cli, tmp_path):
    pieces = transformers.AutoTokenizer.from_pretrained(workspace / "roberta")
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=len(pieces), pad_token_id=1, max_position_embeddings=130, **SIZES, **EXTRAS[kind]
    )
    transformers.AutoModel.from_config(config).save_pretrained(tmp_path / "encoder")
    pieces.save_pretrained(tmp_path / "encoder")
    data = write_csv(tmp_path / "rows.csv", [HEADER, *sample_rows()[:60]])
    settings = ["--set", f"encoder={tmp_path / 'encoder'}", "--set", "frozen_layers=1"]
    cli("train", "--recipe", recipe, "--train", data, *settings, "--output", tmp_path / "model")

    loaded = load_checkpoint(tmp_path / "model")
    assert loaded.model.encoder.config.model_type == kind
    alone = loaded.model(**loaded.tokenizer("Bad soup.", "soup", return_tensors="pt")).logits
    batch = loaded.tokenizer(["Bad soup.", SENTENCE], ["soup", "price"], padding=True, return_tensors="pt")
    together = loaded.model(**batch).logits
    assert torch.allclose(alone[0], together[0], atol=1e-5) and not torch.allclose(together[0], together[1])


def test_the_relations_and_the_language_come_from_the_recipes_parser(recipe, cli, tmp_path):
    import spacy

    nlp = spacy.blank("de")
    parser = nlp.add_pipe("parser")
    for label in ("sb", "pd", "nk"):
        parser.add_label(label)
    nlp.initialize()
    nlp.to_disk(tmp_path / "parser")
    (tmp_path / "german.toml").write_text(
        f'extends = "{recipe.as_posix()}"\nparser = "{(tmp_path / "parser").as_posix()}"'
    )
    verdicts = {"gut": "positive", "toll": "positive", "schlecht": "negative", "übel": "negative"}
    nouns = ("Essen", "Bier", "Brot", "Personal", "Zimmer")
    rows = [[f"Das {noun} war {word}.", noun, label] for noun in nouns for word, label in verdicts.items()]
    data = write_csv(tmp_path / "rows.csv", [HEADER[:3], *rows])
    cli("train", "--recipe", tmp_path / "german.toml", "--train", data, "--output", tmp_path / "model")

    relations = load_checkpoint(tmp_path / "model").tokenizer.settings["relations"]
    assert "sb:head" in relations and "nsubj:head" not in relations
    assert "language: de" in (tmp_path / "model/README.md").read_text()
    assert "Bier" in cli("predict", tmp_path / "model", "--text", "Das Bier war toll.", "--aspect", "Bier").out
