"""Judge a Parquet or CSV file with a `text` column on Ray Data, and write a folder of Parquet files.

    pip install "ray[data]"
    python examples/predict_with_ray.py CHECKPOINT INPUT OUTPUT_FOLDER

Ray guesses the types of a CSV file's columns, so keep ids such as 007 in Parquet.
On a cluster, CHECKPOINT must be a Hub id or a folder that every node can read.
"""

import sys

import pandas as pd
import pyarrow as pa
import ray

from tcl_absa import Analyzer


def judge(batch: pd.DataFrame, analyzer: Analyzer) -> pa.Table:
    """One row for each mention, after the input's own columns."""
    batch = batch.reset_index(drop=True)
    results = analyzer.to_dataframe(batch["text"]).drop(columns="text")
    judged = batch.merge(results, left_index=True, right_index=True, suffixes=("", "_tcl"))
    return pa.Table.from_pandas(judged, preserve_index=False)


def main(checkpoint: str, source: str, output: str) -> None:
    # It is pickled as its checkpoint's name, and each worker loads that once.
    analyzer = Analyzer.from_pretrained(checkpoint, device="cpu")
    reviews = ray.data.read_csv(source) if source.endswith(".csv") else ray.data.read_parquet(source)
    judged = reviews.map_batches(judge, fn_kwargs={"analyzer": analyzer}, batch_format="pandas", batch_size=512)
    judged.write_parquet(output, mode=ray.data.SaveMode.ERROR)


if __name__ == "__main__":
    main(*sys.argv[1:])
