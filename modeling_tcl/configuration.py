"""The settings that a checkpoint stores in `config.json`."""

from typing import Any

from transformers import AutoConfig, PretrainedConfig

from .spans import DEFAULT_LABELS
from .strategies import ENCODINGS, SharedEncoding

FORMAT_VERSION = 2
_CHOICES = {
    "encoding": tuple(ENCODINGS),
    "relation_role": ("query", "key"),
    "baseline": ("none", "pooling", "spc"),
}


class TCLConfig(PretrainedConfig):
    """Settings of `TCLModel`. The defaults are the paper's GloVe model (section 4.1).

    Args:
        encoding: "words" (word vectors and a BiLSTM), "pair" (`[CLS] X [SEP] A [SEP]`, one pass per aspect) or
            "shared" (one pass per sentence).
        encoder_config: The Hugging Face encoder's config, for "pair" and "shared".
        baseline: Leaves out the TCL layers and their losses. "pooling" classifies the mean of the aspect's words, and
            "spc" the first piece of a pair, as BERT-SPC does.
        hidden_size: Width of the TCL layers, the paper's 2d. The BiLSTM has half of it in each direction.
        attention_size: Width of queries and keys: d_m in Eq 1, d in Eq 10.
        relation_role: "query" is Eq 1 as printed, which is blind to the relations of other words; "key" is not.
        residual: Adds a residual connection and LayerNorm around each layer (not in the paper).
        centre_updates: Each layer attends to the words' differences from their sentence's mean (not in the paper).
            Without it, the residual connections make all words of a sentence alike.
        relation_values: Adds each word's relation to its syntactic state (not in the paper), so that Eq 12-13 can
            choose words by their content and their place in the tree together.
        scale_biaffine: Divides the scores of Eq 12-13 by sqrt(hidden_size) (not in the paper).
        orthogonal_diagonal: False leaves the diagonal out of Eq 20, so that attention need not be one-hot.
        pos_size, distance_size: Widths of the part-of-speech and aspect-distance embeddings of "words"; 0 is off.
        finds_aspects: Adds the span-tagging head (not in the paper). Needs "shared".
        finds_opinions: Adds the heads that tag opinions and link them to aspects (not in the paper).
        aspect_threshold, opinion_threshold: With `finds_opinions`, the least probability of a span that is reported.
        bare_aspect_threshold: The same for an aspect that no opinion is about, which is often part of a plain fact.
        orthogonal_weight, syn_sem_weight, sem_syn_weight, key_phrase_weight: α, β, β and γ of Eq 19.
        key_phrase_temperature, syn_sem_temperature, sem_syn_temperature: τ1, τ2 and τ3.
        calibration_temperature: Divides the logits outside training. Training sets it back to 1.
    """

    model_type = "tcl"
    sub_configs = {"encoder_config": AutoConfig}
    keys_to_ignore_at_inference = [
        "losses", "span_logits", "syntactic_vector", "semantic_vector", "opinion_logits", "link_logits",
        "request_logits", "hidden_states", "attentions",
    ]  # fmt: skip

    def __init__(
        self,
        *,
        encoding: str = "words",
        encoder_config: PretrainedConfig | dict[str, Any] | None = None,
        baseline: str = "none",
        num_words: int = 2,
        vector_size: int = 300,
        freeze_vectors: bool = True,
        pos_size: int = 0,
        distance_size: int = 0,
        input_dropout: float = 0.0,
        num_relations: int = 128,
        relation_size: int = 30,
        hidden_size: int = 100,
        attention_size: int = 100,
        num_biaffine_layers: int = 2,
        relation_role: str = "query",
        residual: bool = False,
        centre_updates: bool = False,
        relation_values: bool = False,
        scale_biaffine: bool = False,
        orthogonal_diagonal: bool = True,
        dropout: float = 0.1,
        finds_aspects: bool = False,
        finds_opinions: bool = False,
        finds_requests: bool = False,
        reads_headings: bool = False,
        request_threshold: float = 0.5,
        complaint_threshold: float = 0.0,
        lone_complaint_threshold: float = 0.0,
        aspect_threshold: float = 0.35,
        opinion_threshold: float = 0.25,
        bare_aspect_threshold: float = 0.0,
        label_smoothing: float = 0.0,
        cross_entropy_weight: float = 1.0,
        orthogonal_weight: float = 0.1,
        syn_sem_weight: float = 0.5,
        sem_syn_weight: float = 0.5,
        key_phrase_weight: float = 0.5,
        span_weight: float = 1.0,
        opinion_weight: float = 1.0,
        link_weight: float = 1.0,
        request_weight: float = 1.0,
        teacher_weight: float = 1.0,
        key_phrase_temperature: float = 1.0,
        syn_sem_temperature: float = 0.1,
        sem_syn_temperature: float = 0.1,
        calibration_temperature: float = 1.0,
        provenance: dict[str, Any] | None = None,
        format_version: int = FORMAT_VERSION,
        **kwargs: Any,
    ) -> None:
        if format_version > FORMAT_VERSION:
            raise ValueError(
                f"This checkpoint has format {format_version}, but this code reads formats up to {FORMAT_VERSION}. "
                "Upgrade tcl-absa."
            )
        if isinstance(encoder_config, dict):
            encoder_config = AutoConfig.for_model(**encoder_config)
        self.encoding = encoding
        self.encoder_config: Any = encoder_config
        self.baseline = baseline
        self.num_words = num_words
        self.vector_size = vector_size
        self.freeze_vectors = freeze_vectors
        self.pos_size = pos_size
        self.distance_size = distance_size
        self.input_dropout = input_dropout
        self.num_relations = num_relations
        self.relation_size = relation_size
        self.hidden_size = hidden_size
        self.attention_size = attention_size
        self.num_biaffine_layers = num_biaffine_layers
        self.relation_role = relation_role
        self.residual = residual
        self.centre_updates = centre_updates
        self.relation_values = relation_values
        self.scale_biaffine = scale_biaffine
        self.orthogonal_diagonal = orthogonal_diagonal
        self.dropout = dropout
        self.finds_aspects = finds_aspects
        self.finds_opinions = finds_opinions
        self.finds_requests = finds_requests
        self.reads_headings = reads_headings
        self.request_threshold = request_threshold
        self.complaint_threshold = complaint_threshold
        self.lone_complaint_threshold = lone_complaint_threshold
        self.aspect_threshold = aspect_threshold
        self.opinion_threshold = opinion_threshold
        self.bare_aspect_threshold = bare_aspect_threshold
        self.label_smoothing = label_smoothing
        self.cross_entropy_weight = cross_entropy_weight
        self.orthogonal_weight = orthogonal_weight
        self.syn_sem_weight = syn_sem_weight
        self.sem_syn_weight = sem_syn_weight
        self.key_phrase_weight = key_phrase_weight
        self.span_weight = span_weight
        self.opinion_weight = opinion_weight
        self.link_weight = link_weight
        self.request_weight = request_weight
        self.teacher_weight = teacher_weight
        self.key_phrase_temperature = key_phrase_temperature
        self.syn_sem_temperature = syn_sem_temperature
        self.sem_syn_temperature = sem_syn_temperature
        self.calibration_temperature = calibration_temperature
        self.provenance = provenance or {}
        self.format_version = format_version
        self._check_values()

        if "id2label" not in kwargs and "num_labels" not in kwargs:
            # A saved config has an `auto_map`. It lacks its labels only if they were transformers' default two.
            kwargs["id2label"] = dict(enumerate(("LABEL_0", "LABEL_1") if "auto_map" in kwargs else DEFAULT_LABELS))
        if kwargs.get("id2label") and not kwargs.get("label2id"):
            kwargs["label2id"] = {label: int(index) for index, label in kwargs["id2label"].items()}
        # The base class hands this down, and would unset it, masks and all, on an encoder that is already built.
        kwargs.setdefault("attn_implementation", getattr(encoder_config, "_attn_implementation", None))
        super().__init__(**kwargs)
        # The stock pipeline needs the second model entry and, on transformers 4, the tokenizer's name.
        self.tokenizer_class = "TCLTokenizer"
        self.auto_map = {
            "AutoConfig": "configuration.TCLConfig",
            "AutoModel": "model.TCLModel",
            "AutoModelForSequenceClassification": "model.TCLModel",
        }
        self.custom_pipelines = {"aspect-sentiment": {"impl": "pipeline.AspectSentimentPipeline", "pt": ["AutoModel"]}}
        if encoder_config is None:
            self.sub_configs = {}

    def _check_values(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} is {getattr(self, name)!r}; it must be one of {', '.join(choices)}.")
        if self.finds_aspects and not self.strategy.shares_sentences:
            raise ValueError(f"finds_aspects needs shared encoding, but encoding is {self.encoding!r}.")
        if self.finds_opinions and not (self.finds_aspects and self.baseline == "none"):
            raise ValueError("finds_opinions needs finds_aspects, and the TCL layers: it can't go with a baseline.")
        if (self.finds_requests or self.reads_headings) and not self.finds_opinions:
            raise ValueError("finds_requests and reads_headings need finds_opinions.")
        if self.baseline == "spc" and not self.strategy.reads_aspect:
            raise ValueError(f"The baseline spc needs pair encoding, but encoding is {self.encoding!r}.")
        if not self.strategy.has_word_vectors and (self.pos_size or self.distance_size):
            raise ValueError('pos_size and distance_size apply only when encoding is "words".')
        if self.strategy.has_word_vectors and self.hidden_size % 2:
            raise ValueError(f"hidden_size is {self.hidden_size}; a BiLSTM needs an even width.")
        for name, value in vars(self).items():
            if name.endswith(("_temperature", "_layers")) and not value > 0:
                raise ValueError(f"{name} is {value}; it must be above 0.")
            if name.endswith(("_weight", "_size")) and not value >= 0:
                raise ValueError(f"{name} is {value}; it must be 0 or more.")
            if name.endswith(("dropout", "smoothing", "threshold")) and not 0 <= value < 1:
                raise ValueError(f"{name} is {value}; it must be at least 0 and below 1.")

    def to_diff_dict(self) -> dict[str, Any]:
        return {**super().to_diff_dict(), "id2label": self.id2label, "label2id": self.label2id}

    @property
    def strategy(self) -> type[SharedEncoding]:
        return ENCODINGS[self.encoding]

    @property
    def label_names(self) -> list[str]:
        """The labels in the order of the logits."""
        names: Any = self.id2label
        return [names[index] for index in sorted(names)]


TCLConfig.register_for_auto_class()
