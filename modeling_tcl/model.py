"""The Triplet Contrastive Learning network (section 3 of the paper)."""

import shutil
import warnings
from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

# transformers 4 copies only the files that this one names, so every sibling that it needs is imported here.
from .aspect_tree import NUM_DISTANCES  # noqa: F401
from .baselines import AspectPooling, SentencePair
from .configuration import TCLConfig
from .encoders import BiLSTMEncoder, build_encoder, pool_pieces, run_encoder
from .global_batch import GlobalBatch
from .key_phrases import POS_TAGS  # noqa: F401
from .layers import BiaffineUnit, RelationalAttention, SemanticGraphConvolution, Update, average_pool, per_aspect
from .losses import key_phrase_loss  # noqa: F401
from .objective import aspect_losses, head_losses, total_loss
from .opinion_heads import LinkHead, opinion_head
from .spans import CharSpan  # noqa: F401
from .states import AspectStates, TCLOutput
from .strategies import ENCODINGS  # noqa: F401
from .tagging import NUM_TAGS

REQUIREMENTS = "spacy>=3.8,<3.9\n"  # what Inference Endpoints must install
# `Trainer.push_to_hub` sends its whole folder, and the Hub leaves out what this file lists.
IGNORE_FILE, _PICKLES = ".gitignore", "training_args.bin\n"


class TCLModel(PreTrainedModel):
    """Judges aspects in two steps: `encode` reads sentences and needs no parse, and `judge` adds the aspect tree."""

    config_class = TCLConfig
    config: TCLConfig
    base_model_prefix = "tcl"
    supports_gradient_checkpointing = True
    _supports_sdpa = True
    # Tells `Trainer` to divide the loss by the accumulation steps.
    accepts_loss_kwargs = False
    # Set by a training loop that gives every process tensors of one shape; XLA implies it.
    static_shapes = False
    is_baseline = False

    def __init_subclass__(cls, **kwargs: Any) -> None:
        """A subclass that overrides a loss saves as a plain TCL model, since its own file might not travel."""
        super().__init_subclass__(**kwargs)
        cls._auto_class = None

    def __new__(cls, config: TCLConfig | None = None, *_: Any, **__: Any) -> "TCLModel":
        """A config that names a baseline gets that class."""
        name = getattr(config, "baseline", "none")
        own: Any = cls
        model: TCLModel = super().__new__(own if name == "none" or cls.is_baseline else _with_baseline(own, name))
        return model

    def __init__(self, config: TCLConfig, encoder: PreTrainedModel | None = None) -> None:
        """Build with random weights, around a pretrained `encoder` if one is given."""
        super().__init__(config)
        self.encoder, self.projection, encoder_size = build_encoder(config, encoder)
        self.dropout = nn.Dropout(config.dropout)
        self._build_layers()
        self.span_head = None
        if config.finds_aspects:
            self.span_head = nn.Sequential(
                nn.Linear(encoder_size, config.hidden_size), nn.GELU(), nn.Linear(config.hidden_size, NUM_TAGS)
            )
        self.opinion_head = opinion_head(config) if config.finds_opinions else None
        self.link_head = LinkHead(config) if config.finds_opinions else None
        self.request_head = nn.Linear(2 * config.hidden_size, 1) if config.finds_requests else None
        self.post_init()
        self._freeze_unused()

    def _build_layers(self) -> None:
        config = self.config
        self.relation_embeddings = nn.Embedding(config.num_relations, config.relation_size)  # E_D
        self.relational_attention = RelationalAttention(config)
        self.positive_attention = RelationalAttention(config)
        self.negative_attention = RelationalAttention(config)
        self.relation_values = None
        if config.relation_values:
            self.relation_values = nn.Linear(config.relation_size, config.hidden_size, bias=False)
        self.syntactic_update = Update(config)
        self.semantic_convolution = SemanticGraphConvolution(config)
        self.biaffine = BiaffineUnit(config)
        self.classifier = nn.Linear(2 * config.hidden_size, config.num_labels or 0)

    def _key_phrase_views(self) -> list[nn.Module]:
        return [self.positive_attention, self.negative_attention]

    @classmethod
    def from_pretrained(cls, *args: Any, **kwargs: Any) -> Any:
        """Load as usual. The heads that find things come frozen, since `Trainer` has no tags to train them with."""
        if hasattr(cls, "set_use_kernels"):  # with transformers 5's Hub kernels on, `train()` fails under XLA
            kwargs.setdefault("use_kernels", False)
        loaded: Any = super().from_pretrained(*args, **kwargs)
        model = loaded[0] if isinstance(loaded, tuple) else loaded
        model.config.label2id = {label: index for index, label in model.config.id2label.items()}
        model._freeze_unused()
        for head in filter(None, (model.span_head, model.opinion_head, model.link_head, model.request_head)):
            head.requires_grad_(False)
        return loaded

    def save_pretrained(self, save_directory: Any, *args: Any, **kwargs: Any) -> None:
        """With the handler and the code that it needs, so that the folder can be served as it is."""
        super().save_pretrained(save_directory, *args, **kwargs)
        folder = Path(save_directory)
        if folder.resolve() != (home := Path(__file__).resolve().parent):
            for file in home.glob("[!_]*.py"):
                shutil.copyfile(file, folder / file.name)
        for name, text in (("requirements.txt", REQUIREMENTS), (IGNORE_FILE, _PICKLES)):
            if not (folder / name).exists():
                (folder / name).write_text(text, encoding="utf-8")

    def _freeze_unused(self) -> None:
        if isinstance(self.encoder, BiLSTMEncoder):
            self.encoder.words.requires_grad_(not self.config.freeze_vectors)
        for view in self._key_phrase_views():
            view.requires_grad_(self.config.key_phrase_weight > 0)

    def _init_weights(self, module: nn.Module) -> None:
        """Xavier uniform, as in section 4.1. Embeddings are unit normal: Xavier's would be too faint to attend to."""
        if isinstance(module, nn.LayerNorm):
            nn.init.ones_(module.weight)
            nn.init.zeros_(module.bias)
        elif isinstance(module, nn.Embedding):
            nn.init.normal_(module.weight)
        elif isinstance(module, nn.Linear | nn.LSTM):
            for parameter in module.parameters():
                if parameter.dim() > 1:
                    nn.init.xavier_uniform_(parameter)
                else:
                    nn.init.zeros_(parameter)

    def get_input_embeddings(self) -> nn.Module:
        embeddings: nn.Module = self.encoder.get_input_embeddings()
        return embeddings

    def set_input_embeddings(self, value: nn.Module) -> None:
        self.encoder.set_input_embeddings(value)

    def encode(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        token_type_ids: Tensor | None = None,
        pos_ids: Tensor | None = None,
        aspect_distances: Tensor | None = None,
    ) -> Tensor:
        """Step one: [sentences, pieces] to [sentences, pieces, encoder width]."""
        is_static = self.static_shapes or input_ids.device.type != "cpu"
        return run_encoder(
            self.encoder, input_ids, attention_mask, token_type_ids, pos_ids, aspect_distances, is_static
        )

    def _words(self, piece_states: Tensor, word_starts: Tensor, word_ends: Tensor) -> Tensor:
        """H: [sentences, words, hidden]."""
        words: Tensor = self.dropout(self.projection(pool_pieces(piece_states, word_starts, word_ends)))
        return words

    def judge(
        self,
        piece_states: Tensor,
        *,
        word_starts: Tensor,
        word_ends: Tensor,
        relation_ids: Tensor,
        aspect_mask: Tensor,
        sentence_index: Tensor | None = None,
        key_phrase_mask: Tensor | None = None,
    ) -> AspectStates:
        """Step two: Eq 1-8 and 10-16. The two key-phrase views are built only if `key_phrase_mask` is given."""
        word_mask, words = word_ends > word_starts, self._words(piece_states, word_starts, word_ends)
        # The semantic branch does not depend on the aspect, so it runs once per sentence.
        semantic, adjacency = self.semantic_convolution(words, word_mask)  # Eq 10-11
        words, semantic, adjacency, word_mask = (
            per_aspect(each, sentence_index) for each in (words, semantic, adjacency, word_mask)
        )

        relations = self.relation_embeddings(relation_ids)  # H_D: [aspects, words, relation]

        def view(attention: RelationalAttention, relations: Tensor) -> Tensor:
            attended: Tensor = attention(words, relations, word_mask)
            return attended if self.relation_values is None else attended + self.relation_values(relations)

        views = [view(self.relational_attention, relations)]  # Eq 1-2
        if key_phrase_mask is not None:
            is_key = per_aspect(key_phrase_mask, sentence_index).bool()[:, :, None]
            views.append(view(self.positive_attention, relations * is_key))  # Eq 3, 5, 7
            views.append(view(self.negative_attention, relations * ~is_key))  # Eq 4, 6, 8
        syntactic = self.syntactic_update(words, torch.stack(views))  # [views, aspects, words, hidden]

        syntactic, semantic = self.biaffine(syntactic, semantic, word_mask)  # Eq 12-13
        semantic_vector = average_pool(semantic, aspect_mask)  # Eq 14
        syntactic_vector = average_pool(syntactic[0], aspect_mask)  # Eq 15
        vectors = torch.cat([semantic_vector, syntactic_vector], dim=-1)
        logits = self._classify(vectors)  # Eq 16
        states = AspectStates(logits, syntactic_vector, semantic_vector, syntactic, adjacency, word_mask)
        if self.link_head is not None:
            states.link_logits = self.link_head(syntactic_vector, syntactic[0], relations, aspect_mask)
        if self.request_head is not None:
            states.request_logits = self.request_head(vectors)[:, 0]
        return states

    def _classify(self, vectors: Tensor) -> Tensor:
        logits: Tensor = self.classifier(self.dropout(vectors))
        return logits if self.training else logits / self.config.calibration_temperature

    def compute_losses(
        self, states: AspectStates, labels: Tensor, span_logits: Tensor | None = None, span_tags: Tensor | None = None
    ) -> dict[str, Tensor]:
        """Every term of Eq 19 whose weight is not 0, by name. Override this to change a term or to add one.

        `forward` multiplies the term `name` by `config.<name>_weight`, or by 1 if the config has no such field.
        """
        batch = self._global_batch(labels)
        losses = aspect_losses(self.config, states, labels, batch, with_tcl=not self.is_baseline)
        return losses | head_losses(batch, span=(span_logits, span_tags))

    def _global_batch(self, labels: Tensor) -> GlobalBatch:
        return GlobalBatch(training=self.training, equal_sizes=self.static_shapes or labels.device.type == "xla")

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        word_starts: Tensor,
        word_ends: Tensor,
        key_phrase_mask: Tensor,
        relation_ids: Tensor,
        aspect_mask: Tensor,
        token_type_ids: Tensor | None = None,
        pos_ids: Tensor | None = None,
        aspect_distances: Tensor | None = None,
        sentence_index: Tensor | None = None,
        labels: Tensor | None = None,
        span_tags: Tensor | None = None,
        return_dict: bool | None = None,
        opinion_tags: Tensor | None = None,
        link_tags: Tensor | None = None,
        request_tags: Tensor | None = None,
    ) -> TCLOutput | tuple[Any, ...]:
        """Judge each aspect and, given `labels`, compute the losses. `TCLTokenizer` makes the inputs.

        Args:
            word_starts, word_ends: [sentences, words], each word's pieces as a half-open range; 0, 0 is padding.
            key_phrase_mask: [sentences, words].
            relation_ids, aspect_mask: [aspects, words].
            sentence_index: [aspects], each aspect's sentence. Without it, row i holds aspect i.
            labels: [aspects]; -100 leaves an aspect out of every loss.
            span_tags: [sentences, pieces], the span head's targets; -100 is unknown.
            opinion_tags: [sentences, pieces], from `tag_opinions`.
            link_tags: [aspects, words]: 1 in the aspect's own opinions, 0 in others, and -100 elsewhere.
            request_tags: [aspects]: 1 for a request, 0 for none, and -100 where that is unknown.
        """
        if self.training and torch.is_grad_enabled():
            self._before_training_step(labels, span_tags)
        piece_states = self.encode(input_ids, attention_mask, token_type_ids, pos_ids, aspect_distances)
        piece_states = piece_states.to(self.classifier.weight.dtype) if piece_states.is_cpu else piece_states
        # A CPU compiles a bf16 kernel for each shape. The products from here on are small, and of many shapes.
        with torch.autocast("cpu", enabled=False):
            states = self.judge(
                piece_states,
                word_starts=word_starts,
                word_ends=word_ends,
                relation_ids=relation_ids,
                aspect_mask=aspect_mask,
                sentence_index=sentence_index,
                key_phrase_mask=key_phrase_mask if labels is not None and self.config.key_phrase_weight else None,
            )
            span_logits = None if self.span_head is None else self.span_head(piece_states)
            opinion_logits = None if self.opinion_head is None else self.opinion_head(piece_states)
            loss, losses = None, None
            if labels is not None:
                heads = {"opinion": (opinion_logits, opinion_tags), "link": (states.link_logits, link_tags)}
                heads["request"] = (states.request_logits, request_tags)
                losses = self.compute_losses(states, labels, span_logits, span_tags)
                losses = losses | head_losses(self._global_batch(labels), **heads)
                loss = total_loss(self.config, losses)
        output = TCLOutput(
            loss=loss,
            logits=states.logits,
            losses=losses,
            span_logits=span_logits,
            syntactic_vector=states.syntactic_vector,
            semantic_vector=states.semantic_vector,
            opinion_logits=opinion_logits,
            link_logits=states.link_logits,
            request_logits=states.request_logits,
        )
        return output.to_tuple() if return_dict is False else output

    def _before_training_step(self, labels: Tensor | None, span_tags: Tensor | None) -> None:
        # The temperature was fitted to the weights that are about to change.
        self.config.calibration_temperature = 1.0
        if labels is None:
            warnings.warn(
                "TCL is training without labels, so its contrastive losses are off. Trainer withholds the labels "
                "when label_smoothing_factor or compute_loss_func is set: use config.label_smoothing, or override "
                "compute_losses.",
                stacklevel=2,
            )
        if self.span_head is None:
            return
        if span_tags is None:
            warnings.warn(
                "Training without span tags leaves the head that finds aspects frozen while the encoder changes, so "
                "it may go stale. `tcl-absa train --from` on fully labelled sentences trains both.",
                stacklevel=2,
            )
        elif not self.span_head[0].weight.requires_grad:
            warnings.warn("The span head is frozen. Call model.span_head.requires_grad_() to train it.", stacklevel=2)


TCLModel.register_for_auto_class("AutoModel")


class PoolingModel(AspectPooling, TCLModel):
    pass


class SentencePairModel(SentencePair, TCLModel):
    pass


@cache
def _with_baseline(cls: type, name: str) -> Any:
    """For a user's subclass, one that has both its overrides and the baseline's."""
    baseline = {"pooling": PoolingModel, "spc": SentencePairModel}[name]
    return baseline if cls is TCLModel else type(cls.__name__, (cls, baseline), {"__module__": cls.__module__})
