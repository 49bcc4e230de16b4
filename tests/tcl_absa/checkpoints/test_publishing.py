import json
import pickle
import shlex
import shutil

import pytest
import torch
from huggingface_hub import ModelCard

from tcl_absa import Analyzer
from tcl_absa.checkpoints.loading import load_checkpoint
from tcl_absa.checkpoints.saving import save_checkpoint
from tests.fake_hub import COMMIT, READ_TOKEN, TOKEN
from tests.support import SENTENCE, run_python, without_modules

LOAD = """
from transformers import AutoModel, AutoTokenizer
model, tokenizer = (each.from_pretrained("me/tcl", trust_remote_code=True) for each in (AutoModel, AutoTokenizer))
print(model(**tokenizer(sys.argv[1], "service", return_tensors="pt")).logits.tolist())
"""


def test_push_then_load_by_id_in_a_fresh_process(hub, checkpoint, cli, tmp_path):
    folder = shutil.copytree(checkpoint, tmp_path / "local")
    for stray in ("training_args.bin", "my_reviews.txt"):
        (folder / stray).write_bytes(b"\x80\x04.")
    cli("push", folder, "tcl", "--token", TOKEN)
    repo = hub.repos["me/tcl"]
    assert repo["private"] and set(repo["files"]) == {path.name for path in checkpoint.glob("*.*")}
    assert b'path = "me/tcl"' in repo["files"]["README.md"]

    code = without_modules("modeling_tcl", "tcl_absa") + LOAD
    env = {"HF_ENDPOINT": hub.url, "HF_TOKEN": TOKEN, "HF_HOME": tmp_path / "home", "HF_HUB_OFFLINE": None}
    logits = json.loads(run_python("-c", code, SENTENCE, cwd=tmp_path, **env))
    own = load_checkpoint(checkpoint)
    expected = own.model(**own.tokenizer(SENTENCE, "service", return_tensors="pt")).logits
    torch.testing.assert_close(torch.tensor(logits), expected)

    cli("predict", "me/tcl", "--text", SENTENCE, fails="the token")
    cli("evaluate", "me/tcl", "--dataset", "sample", "--token", TOKEN, "--revision", "v9", fails="the revision")
    by_id = Analyzer.from_pretrained("me/tcl", token=TOKEN, revision=COMMIT)
    assert by_id(SENTENCE) == Analyzer.from_pretrained(checkpoint)(SENTENCE)
    pickled = pickle.dumps(by_id)
    assert TOKEN.encode() not in pickled and pickle.loads(pickled)(SENTENCE) == by_id(SENTENCE)
    cli("train", "--from", "me/tcl", "--token", TOKEN, "--dataset", "sample", "--epochs", 1, "--output", tmp_path / "m")
    assert "base_model: me/tcl" in (tmp_path / "m" / "README.md").read_text()


@pytest.mark.parametrize(
    ("repository", "token", "message"),
    [
        ("me/tcl", "hf_wrong", "refused the token"),
        ("me/tcl", None, "needs a Hub token"),
        ("me/tcl", READ_TOKEN, "read-only"),
        ("me/a b", TOKEN, "not a valid repository name"),
        ("other/tcl", TOKEN, "under me, team"),
        ("me/open", TOKEN, "exists and is public"),
    ],
)
def test_the_destination_is_checked_before_training(hub, features, cli, tmp_path, repository, token, message):
    hub.repos["me/open"] = {"private": False, "files": {}}
    options = ["--push-to-hub", repository, *(["--token", token] if token else [])]
    log = cli("train", "--features", features, "--output", tmp_path / "m", *options, fails=message).err
    assert "Training" not in log and list(hub.repos) == ["me/open"]


def test_a_dropped_upload_prints_a_command_that_finishes_it(hub, features, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    hub.drop = True
    options = ["--output", tmp_path / "my model", "--push-to-hub", "team/tcl", "--public"]
    log = cli("train", "--features", features, *options, fails="the connection failed").err
    hub.drop = False
    cli(*shlex.split(log.splitlines()[-1])[1:])
    assert not hub.repos["team/tcl"]["private"]
    assert hub.repos["team/tcl"]["files"]["model.safetensors"] == (tmp_path / "my model/model.safetensors").read_bytes()


def test_a_checkpoint_from_trainer_gains_a_card_and_a_handler(hub, checkpoint, cli, tmp_path):
    loaded = load_checkpoint(checkpoint)
    loaded.model.save_pretrained(tmp_path / "bare")
    loaded.tokenizer.save_pretrained(tmp_path / "bare")
    cli("push", tmp_path / "bare", "me/tcl", "--token", TOKEN)
    files = hub.repos["me/tcl"]["files"]
    assert {"handler.py", "reviews.py", "requirements.txt"} <= set(files) and b"not recorded" in files["README.md"]
    (tmp_path / "bare" / "README.md").write_text("# Mine")
    cli("push", tmp_path / "bare", "me/tcl", "--token", TOKEN)
    assert files["README.md"] == b"# Mine"


def test_a_card_and_a_record_of_other_weights_are_not_published(hub, checkpoint, cli, tmp_path):
    folder = shutil.copytree(checkpoint, tmp_path / "local")
    cli("push", folder, "me/tcl", "--token", TOKEN)
    model = load_checkpoint(checkpoint).model
    model.classifier.bias.data += 1
    model.save_pretrained(folder)
    cli("push", folder, "me/tcl", "--token", TOKEN)
    files = hub.repos["me/tcl"]["files"]
    assert "run.json" not in files and b"model-index" not in files["README.md"]


def test_the_cards_dataset_is_an_id_and_a_refused_card_gives_its_reason(hub, checkpoint, cli, tmp_path):
    loaded = load_checkpoint(checkpoint)
    loaded.record["data"]["sources"][0]["name"] = "my reviews+é.csv"
    save_checkpoint(tmp_path / "m", loaded.model, loaded.tokenizer, loaded.record)
    cli("push", tmp_path / "m", "me/tcl", "--token", TOKEN)
    card = tmp_path / "m/README.md"
    card.write_text(card.read_text().replace("type: my-reviews-.csv", "type: a b"))
    assert '"a b" fails' in cli("push", tmp_path / "m", "me/tcl", "--token", TOKEN, fails="refused the card").err


def test_another_model_is_refused_by_its_config_alone(hub, cli, tmp_path):
    hub.repos["me/bert"] = {"private": False, "files": {"config.json": b"{}", "model.safetensors": b"large"}}
    cli("predict", "me/bert", "--text", SENTENCE, fails="not a TCL checkpoint")
    assert not list((tmp_path / "hub").rglob("model.safetensors"))


def test_trainers_own_push_sends_a_handler_and_no_pickle(hub, checkpoint, tmp_path):
    from transformers import Trainer, TrainingArguments

    loaded = load_checkpoint(checkpoint)
    arguments = TrainingArguments(tmp_path / "m", hub_model_id="me/tcl", hub_token=TOKEN, use_cpu=True, report_to=[])
    Trainer(loaded.model, arguments, processing_class=loaded.tokenizer).push_to_hub(token=TOKEN)
    files = hub.repos["me/tcl"]["files"]
    assert {"handler.py", "reviews.py", "requirements.txt"} <= set(files) and "training_args.bin" not in files
    card = ModelCard(files["README.md"].decode())
    assert card.data.license == "other" and "sample.csv" in card.text and "generated_from_trainer" in card.data.tags


def test_a_space_is_a_working_demo(hub, opinion_checkpoint, cli, tmp_path):
    assert "HF_TOKEN" in cli("push", opinion_checkpoint, "me/tcl", "--space", "--token", TOKEN).err
    space = hub.repos["spaces/me/tcl"]
    assert space["private"] and b"sdk: gradio" in space["files"]["README.md"]
    assert not any(TOKEN.encode() in content for content in space["files"].values())
    (tmp_path / "app.py").write_bytes(space["files"]["app.py"])
    code = without_modules("modeling_tcl", "tcl_absa") + "import app; print(app.judge('Shipping was slow.')[0][:3])"
    env = {"HF_ENDPOINT": hub.url, "HF_TOKEN": TOKEN, "HF_HOME": tmp_path / "home", "HF_HUB_OFFLINE": None}
    assert run_python("-c", code, cwd=tmp_path, **env).strip() == "['Shipping', 'slow', 'negative']"
