"""Fine-tune a TCL checkpoint on your own labels with the stock `Trainer`.

python examples/finetune_with_trainer.py CHECKPOINT examples/own_labels.csv OUTPUT
"""

import sys

from datasets import load_dataset
from transformers import AutoModel, AutoTokenizer, Trainer, TrainingArguments, set_seed

from tcl_absa import compute_metrics


def main(checkpoint: str, csv_file: str, output: str) -> None:
    set_seed(0)  # the new classifier starts at random
    data = load_dataset("csv", data_files=csv_file, split="train", keep_default_na=False).class_encode_column("label")
    labels = data.features["label"].names
    tokenizer = AutoTokenizer.from_pretrained(checkpoint, trust_remote_code=True)
    model = AutoModel.from_pretrained(
        checkpoint, trust_remote_code=True, id2label=dict(enumerate(labels)), ignore_mismatched_sizes=True
    )
    data = data.map(lambda rows: tokenizer(rows["text"], rows["aspect"], truncation=True), batched=True)
    # By text, so that no sentence is on both sides.
    held_out = set(sorted(set(data["text"]))[::5])

    trainer = Trainer(
        model=model,
        args=TrainingArguments(
            output,
            learning_rate=2e-4,
            num_train_epochs=15,
            per_device_train_batch_size=8,
            eval_strategy="epoch",
            save_total_limit=1,
        ),
        train_dataset=data.filter(lambda row: row["text"] not in held_out),
        eval_dataset=data.filter(lambda row: row["text"] in held_out),
        processing_class=tokenizer,
        compute_metrics=compute_metrics,
    )
    trainer.train()
    trainer.save_model()


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
