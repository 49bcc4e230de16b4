"""Loading and saving: whatever saves a model saves its code, its checksum and where it comes from."""

from pathlib import Path
from typing import Any

from huggingface_hub import try_to_load_from_cache
from transformers import PreTrainedModel
from transformers.dynamic_module_utils import get_relative_import_files

from .atomic import write_text
from .checksums import WEIGHT_FILES, is_sealed_and_whole, seal_weights
from .configuration import TCLConfig
from .provenance import amend_card, amend_trainers_cards

_REQUIREMENTS = "spacy>=3.8,<3.9\n"  # what Inference Endpoints must install
# `Trainer.push_to_hub` sends its whole folder, and the Hub leaves out what this file lists.
IGNORE_FILE, _PICKLES = ".gitignore", "training_args.bin\n"
_ATTENTION_INPUTS = ["query", "value", "q_lin", "v_lin", "query_proj", "value_proj", "q", "v", "Wqkv"]


class TCLPreTrainedModel(PreTrainedModel):
    config_class = TCLConfig
    config: TCLConfig
    base_model_prefix = "tcl"
    supports_gradient_checkpointing = True
    _supports_sdpa = True
    # Tells `Trainer` to divide the loss by the accumulation steps.
    accepts_loss_kwargs = False

    def _freeze_unused(self) -> None:
        """Loading makes every parameter trainable, and an unused one stalls distributed training."""

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        """Load as usual, and refuse weights that fail their checksum."""
        if hasattr(cls, "set_use_kernels"):  # with transformers 5's Hub kernels on, `train()` fails under XLA
            kwargs.setdefault("use_kernels", False)
        loaded: Any = super().from_pretrained(pretrained_model_name_or_path, *args, **kwargs)
        model = loaded[0] if isinstance(loaded, tuple) else loaded
        name = str(model.name_or_path)
        if Path(name).is_dir():
            folder = Path(name, kwargs.get("subfolder") or "")
        else:
            commit = getattr(model.config, "_commit_hash", None) or kwargs.get("revision")
            cached = try_to_load_from_cache(name, "config.json", kwargs.get("cache_dir"), commit)
            folder = Path(cached).parent if isinstance(cached, str) else Path(name)
            model.config.provenance = {**model.config.provenance, "base_model": name}
        for weights in folder.glob(WEIGHT_FILES):
            is_sealed_and_whole(weights)
        model.config.label2id = {label: index for index, label in model.config.id2label.items()}
        model._freeze_unused()
        _tell_peft_its_targets()
        return loaded

    def save_pretrained(self, save_directory: Any, *args: Any, **kwargs: Any) -> None:
        """With the pipeline, the handler and a card, so that the folder can be served as it is."""
        super().save_pretrained(save_directory, *args, **kwargs)
        folder, entry = Path(save_directory), Path(__file__).resolve().with_name("model.py")
        if not kwargs.get("is_main_process", True):
            return
        for weights in folder.glob(WEIGHT_FILES):
            seal_weights(weights)
        for file in map(Path, {entry, *get_relative_import_files(entry)}):  # transformers leaves out a subclass's
            write_text(folder / file.name, file.read_text(encoding="utf-8"))
        for name, text in (("requirements.txt", _REQUIREMENTS), (IGNORE_FILE, _PICKLES)):
            if not (folder / name).exists():
                write_text(folder / name, text)
        amend_card(folder, self.config)
        amend_trainers_cards()

    def _upload_modified_files(self, working_dir: Any, *args: Any, **kwargs: Any) -> Any:
        """`push_to_hub` has replaced the card by now."""
        amend_card(Path(working_dir), self.config)
        return super()._upload_modified_files(working_dir, *args, **kwargs)


def _tell_peft_its_targets() -> None:
    """So that `LoraConfig` needs no `target_modules`, as for the models that PEFT knows."""
    try:
        from peft.utils import TRANSFORMERS_MODELS_TO_LORA_TARGET_MODULES_MAPPING as known
    except ImportError:
        return
    known.setdefault(TCLConfig.model_type, _ATTENTION_INPUTS)
