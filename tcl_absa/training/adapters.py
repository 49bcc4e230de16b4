"""Training a LoRA adapter in place of the encoder's own weights, through PEFT."""

from pathlib import Path

from torch import nn

from modeling_tcl import TCLModel
from modeling_tcl.atomic import atomic_folder

ADAPTER_SUFFIX = "-adapter"  # of the folder beside a checkpoint


def add_adapter(model: TCLModel, rank: int) -> None:
    """Adapt each of the encoder's linear layers that is not frozen, and freeze the rest of the encoder."""
    from peft import LoraConfig, get_peft_model

    layers = model.encoder.named_modules()
    targets = [name for name, layer in layers if isinstance(layer, nn.Linear) and layer.weight.requires_grad]
    if not targets:
        raise ValueError("adapter_rank needs a Hugging Face encoder with a layer that is not frozen.")
    model.encoder = get_peft_model(model.encoder, LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=targets))


def merge_adapter(model: TCLModel, keep_in: Path | None) -> None:
    """Make it an ordinary model again."""
    if keep_in is not None:
        with atomic_folder(keep_in) as folder:
            model.encoder.save_pretrained(folder, save_embedding_layers=False)
    model.encoder = model.encoder.merge_and_unload()
