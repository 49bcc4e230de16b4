"""A PEFT adapter's folder, which becomes an ordinary checkpoint in the cache."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from modeling_tcl.checksums import file_sha256

from .cache import cache_root, make_once
from .records import read_json, weights_sha256

ADAPTER_CONFIG, ADAPTER = "adapter_config.json", "adapter_model.safetensors"


def merged_adapter(folder: Path, find_base: Callable[[str, str | None], Path]) -> Path:
    if not (folder / ADAPTER).is_file():
        raise FileNotFoundError(f"The adapter {folder} lacks {ADAPTER}.")
    settings = read_json(folder / ADAPTER_CONFIG)
    try:
        base = find_base(settings.get("base_model_name_or_path") or "", settings.get("revision"))
    except (OSError, ValueError) as error:
        raise ValueError(
            f"{folder} is an adapter, and the base model in its {ADAPTER_CONFIG} is gone: {error}"
        ) from error
    own = [file_sha256(file) for name in (ADAPTER_CONFIG, ADAPTER, "tokenizer.json") for file in folder.glob(name)]
    key = hashlib.sha256("".join([*own, weights_sha256(base), file_sha256(base / "config.json")]).encode()).hexdigest()
    path = cache_root() / "models" / key[:12] / folder.resolve().name
    make_once(path, lambda: _merge(folder, base, path))
    return path


def _merge(folder: Path, base: Path, path: Path) -> None:
    from peft import PeftModel
    from safetensors import SafetensorError

    from .loading import load_checkpoint, load_tokenizer
    from .saving import save_checkpoint

    start = load_checkpoint(base)
    try:
        model = PeftModel.from_pretrained(start.model, folder, torch_device="cpu").merge_and_unload()
    except (SafetensorError, RuntimeError) as error:
        raise ValueError(
            f"The adapter {folder} is damaged or doesn't fit its base model. If it has other labels, save the model "
            f"after merge_and_unload(). ({error})"
        ) from error
    save_checkpoint(path, model, load_tokenizer(folder if (folder / "tokenizer.json").is_file() else base), None)
