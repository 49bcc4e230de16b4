"""From a `datasets` dataset through LoRA and the stock `Trainer` to a pushed model. It needs no tcl-absa.

python examples/teach_with_lora.py "$(tcl-absa path tcl-small)" examples/own_mentions.jsonl your-name/your-model
"""

import sys
import tempfile
from typing import Any

from datasets import load_dataset
from peft import LoraConfig, get_peft_model
from transformers import AutoModel, AutoTokenizer, Trainer, TrainingArguments, pipeline, set_seed


def main(checkpoint: str, examples: str, repository: str) -> None:
    set_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(checkpoint, trust_remote_code=True)
    base = AutoModel.from_pretrained(checkpoint, trust_remote_code=True)
    model: Any = get_peft_model(base, LoraConfig(task_type="SEQ_CLS", r=16, lora_alpha=32))
    data = load_dataset("json", data_files=examples, split="train")
    rows = data.map(lambda batch: tokenizer(batch["text"], mentions=batch["mentions"]), batched=True)

    with tempfile.TemporaryDirectory() as scratch:
        arguments = TrainingArguments(scratch, learning_rate=1e-3, max_steps=40, save_strategy="no", report_to=[])
        Trainer(model=model, args=arguments, train_dataset=rows, processing_class=tokenizer).train()
    model.merge_and_unload().push_to_hub(repository, private=True)
    tokenizer.push_to_hub(repository)

    read = pipeline("aspect-sentiment", model=repository, trust_remote_code=True)
    print(read("The saddle is rather snerdy."))


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
