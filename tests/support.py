"""Tiny models, small files and fresh processes for the tests."""

import csv
import json
import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import ThreadingHTTPServer
from pathlib import Path

ROOT = Path(__file__).parents[1]
SENTENCE = "The price is fair but the service is poor."
MARKUP = "<img src=x onerror=\"document.title='ran'\"><b>${1+1}</b> {{value}} `a`"
WIDTHS = (1280, 390)  # a laptop's and a phone's
TINY_RECIPE = """
extends = "base"
encoder = "{encoder}"
parser = "{parser}"
hidden_size = 32
attention_size = 16
relation_size = 8
epochs = 2
min_steps = 0
learning_rate = 4e-3
head_learning_rate = 4e-3
"""


def run_cli(*arguments):
    from accelerate.state import AcceleratorState

    from tcl_absa.cli import main

    AcceleratorState._reset_state(reset_partial_state=True)  # a command normally has a process to itself
    try:
        main(list(map(str, arguments)))
    except SystemExit as stop:
        return stop.code
    finally:
        AcceleratorState._reset_state(reset_partial_state=True)


def without_modules(*names):
    """Code that makes packages look uninstalled."""
    return f"import sys; sys.modules.update(dict.fromkeys({names!r}))\n"


def run_python(*arguments, python=sys.executable, cwd=ROOT, timeout=300, **env):
    """Standard output of a fresh process, which must succeed. A variable set to None is removed."""
    if "PYTHONPATH" in env:
        env["PYTHONPATH"] = f"{env['PYTHONPATH']}{os.pathsep}{os.environ['PYTHONPATH']}"
    env = {name: str(value) for name, value in {**os.environ, **env}.items() if value is not None}
    done = subprocess.run(
        [python, *map(str, arguments)], cwd=cwd, env=env, capture_output=True, text=True, timeout=timeout
    )
    assert done.returncode == 0, done.stderr[-4000:]
    return done.stdout


def write_csv(path, rows, encoding="utf-8", **options):
    with open(path, "w", encoding=encoding, newline="") as file:
        csv.writer(file, **options).writerows(rows)
    return path


def read_csv(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_xlsx(path, **sheets):
    from openpyxl import Workbook

    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@contextmanager
def loopback_server(handler):
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()


def sample_examples():
    from preprocessing.sources.sample import read_sample

    return [example for part in read_sample().values() for example in part.examples]


def sample_rows():
    """Text, aspect, label, start and end; a sentence without aspects has one row of blanks."""
    return [
        row
        for e in sample_examples()
        for row in [[e.text, e.text[s.start : s.end], s.label, s.start, s.end] for s in e.spans]
        or [[e.text, *[""] * 4]]
    ]


def save_tiny_encoder(folder, kind):
    import torch
    import transformers
    from tokenizers import pre_tokenizers

    texts = [example.text for example in sample_examples()]
    source = Path(f"{folder}-vocabulary")  # transformers 4 and 5 both read these files; their constructors differ
    source.mkdir()
    if kind == "bert":
        split = pre_tokenizers.BertPreTokenizer().pre_tokenize_str
        words = sorted({word for text in texts for word, _ in split(text.lower())} | {"cannot"})
        letters = [prefix + chr(code) for prefix in ("", "##") for code in range(33, 127)]
        pieces = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *words])
        (source / "vocab.txt").write_text("\n".join(pieces), encoding="utf-8")
        tokenizer = transformers.BertTokenizerFast.from_pretrained(source)
    else:
        special = {token: index for index, token in enumerate(["<s>", "<pad>", "</s>", "<unk>", "<mask>"])}
        (source / "vocab.json").write_text(json.dumps(special))
        (source / "merges.txt").write_text("#version: 0.2\n")
        tokenizer = transformers.RobertaTokenizerFast.from_pretrained(source).train_new_from_iterator(texts, 700)
    sizes = {"hidden_size": 48, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 64}
    config = transformers.AutoConfig.for_model(kind, vocab_size=len(tokenizer), max_position_embeddings=130, **sizes)
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def make_tokenizers(workspace, parser):
    from transformers import AutoTokenizer

    from modeling_tcl import TCLTokenizer

    def wrap(encoder, encoding):
        pieces = AutoTokenizer.from_pretrained(workspace / encoder)
        return TCLTokenizer.from_encoder(pieces, parser, encoding=encoding, max_length=128)

    words = sorted({word for example in sample_examples() for word in example.text.lower().strip(".").split()})
    return {
        "shared": wrap("bert", "shared"),
        "bytes": wrap("roberta", "shared"),
        "pair": wrap("bert", "pair"),
        "words": TCLTokenizer.from_words(words, parser, pos_ids=True, aspect_distances=True, max_length=128),
    }


KINDS = ["shared", "bytes", "pair", "words"]


def make_model(workspace, tokenizers, kind, **settings):
    """Random TCL layers around an encoder that is loaded as training loads it."""
    import torch
    from transformers import AutoModel

    from modeling_tcl import TCLConfig, TCLModel

    torch.manual_seed(0)
    tokenizer = tokenizers[kind]
    settings = {
        "hidden_size": 16,
        "attention_size": 8,
        "num_relations": len(tokenizer.settings["relations"]),
        **settings,
    }
    if kind == "words":
        return TCLModel(
            TCLConfig(num_words=len(tokenizer), vector_size=8, pos_size=4, distance_size=4, **settings)
        ).eval()
    if kind != "pair":
        settings = {"relation_role": "key", "residual": True, "scale_biaffine": True, "finds_aspects": True, **settings}
    encoder = AutoModel.from_pretrained(workspace / ("roberta" if kind == "bytes" else "bert"))
    config = TCLConfig(encoding=tokenizer.settings["encoding"], encoder_config=encoder.config, **settings)
    return TCLModel(config, encoder).eval()


def zero_the_middle(path, size=4096):
    with open(path, "rb+") as file:
        file.seek(path.stat().st_size // 2)
        file.write(bytes(size))
