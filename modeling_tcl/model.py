"""The Triplet Contrastive Learning network (section 3 of the paper)."""

import copy
import warnings
from functools import cache
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn

from .baselines import AspectPooling, SentencePair
from .configuration import TCLConfig
from .encoders import BiLSTMEncoder, build_encoder, pool_pieces, run_encoder
from .global_batch import GlobalBatch
from .layers import BiaffineUnit, RelationalAttention, SemanticGraphConvolution, Update, average_pool, per_aspect
from .objective import HEADS, aspect_losses, head_losses, total_loss
from .opinion_heads import LinkHead, opinion_head
from .pretrained import TCLPreTrainedModel
from .states import AspectStates, Targets, TCLOutput
from .tagging import NUM_TAGS

if TYPE_CHECKING:
    from transformers import PreTrainedModel

    # transformers loads and saves only the files that this one names, so it names all that a checkpoint needs.
    from .aspect_tree import ASPECT  # noqa: F401
    from .atomic import write_text  # noqa: F401
    from .batching import Row  # noqa: F401
    from .checksums import seal_weights  # noqa: F401
    from .chunks import read_in_chunks  # noqa: F401
    from .cleaning import Cleaned  # noqa: F401
    from .examples import Example  # noqa: F401
    from .features import Passage  # noqa: F401
    from .handler import EndpointHandler  # noqa: F401
    from .inference import Runner  # noqa: F401
    from .key_phrases import POS_TAGS  # noqa: F401
    from .labels import CONFLICT  # noqa: F401
    from .learned_parse import word_row  # noqa: F401
    from .losses import key_phrase_loss  # noqa: F401
    from .parsing import Parser  # noqa: F401
    from .passages import tile  # noqa: F401
    from .pipeline import AspectSentimentPipeline  # noqa: F401
    from .points import Point  # noqa: F401
    from .provenance import amend_card  # noqa: F401
    from .reviews import Review  # noqa: F401
    from .segmenting import word_offsets  # noqa: F401
    from .spans import CharSpan  # noqa: F401
    from .strategies import ENCODINGS  # noqa: F401
    from .targets import example_rows  # noqa: F401
    from .tokenizer import TCLTokenizer  # noqa: F401
    from .torch_backend import collate  # noqa: F401

_WITHOUT_LABELS = (
    "TCL is training without labels, so its contrastive losses are off. Trainer withholds the labels when "
    "label_smoothing_factor or compute_loss_func is set: use config.label_smoothing, or override compute_losses."
)


class TCLModel(TCLPreTrainedModel):
    """Judges aspects in two steps: `encode` reads sentences and needs no parse, and `judge` adds the aspect tree."""

    # Set by a training loop that gives every process tensors of one shape; XLA implies it.
    static_shapes = False
    keeps_untaught_heads = True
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

    def __init__(self, config: TCLConfig, encoder: "PreTrainedModel | None" = None) -> None:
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

    def resize_token_embeddings(self, *args: Any, **kwargs: Any) -> Any:
        embeddings = super().resize_token_embeddings(*args, **kwargs)
        if self.config.encoder_config is None:
            self.config.num_words = len(embeddings.weight)
        else:
            self.config.encoder_config.vocab_size = self.encoder.config.vocab_size = len(embeddings.weight)
        return embeddings

    def _run_encoder(self, attention_mask: Tensor, **inputs: Any) -> Any:
        is_static = self.static_shapes or attention_mask.device.type != "cpu"
        return run_encoder(self.encoder, attention_mask=attention_mask, is_static=is_static, **inputs)

    def encode(self, **inputs: Tensor) -> Tensor:
        """Step one: the tokenizer's [sentences, pieces] to [sentences, pieces, encoder width]."""
        piece_states: Tensor = self._run_encoder(**inputs).last_hidden_state
        return piece_states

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
        return logits / self.config.calibration_temperature  # in training too, so that an adapter reloads as it was

    def _read(self, piece_states: Tensor, **tree: Any) -> AspectStates:
        """`judge`, and the two heads that tag the pieces."""
        piece_states = piece_states.to(self.classifier.weight.dtype) if piece_states.is_cpu else piece_states
        states = self.judge(piece_states, **tree)
        states.span_logits = None if self.span_head is None else self.span_head(piece_states)
        states.opinion_logits = None if self.opinion_head is None else self.opinion_head(piece_states)
        return states

    def compute_losses(self, states: AspectStates, targets: Targets) -> dict[str, Tensor]:
        """Every term of the loss whose weight is not 0, by name. Override this to change a term or to add one.

        `forward` multiplies the term `name` by `config.<name>_weight`, or by 1 if the config has no such field.
        """
        is_static = self.static_shapes or targets.labels.device.type == "xla"
        batch = GlobalBatch(training=self.training, equal_sizes=is_static)
        losses = aspect_losses(self.config, states, targets, batch, with_tcl=not self.is_baseline)
        return losses | head_losses(states, targets, batch)

    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        position_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        *,
        word_starts: Tensor,
        word_ends: Tensor,
        relation_ids: Tensor,
        aspect_mask: Tensor,
        key_phrase_mask: Tensor,
        pos_ids: Tensor | None = None,
        aspect_distances: Tensor | None = None,
        sentence_index: Tensor | None = None,
        labels: Tensor | None = None,
        span_tags: Tensor | None = None,
        opinion_tags: Tensor | None = None,
        link_tags: Tensor | None = None,
        request_tags: Tensor | None = None,
        teacher_probabilities: Tensor | None = None,
        output_attentions: bool | None = None,
        output_hidden_states: bool | None = None,
        return_dict: bool | None = None,
    ) -> TCLOutput | tuple[Any, ...]:
        """Judge each aspect and, given `labels`, compute the losses. `TCLTokenizer` makes the inputs.

        Args:
            word_starts, word_ends: [sentences, words], each word's pieces as a half-open range; 0, 0 is padding.
            relation_ids, aspect_mask: [aspects, words].
            key_phrase_mask: [sentences, words].
            sentence_index: [aspects], each aspect's sentence. Without it, row i holds aspect i.
            labels: [aspects]; -100 leaves an aspect out of every loss.
            span_tags: [sentences, pieces], the span head's targets; -100 is unknown.
            opinion_tags: [sentences, pieces], from `tag_opinions`.
            link_tags: [aspects, words]: 1 in the aspect's own opinions, 0 in others, and -100 elsewhere.
            request_tags: [aspects]: 1 for a request, 0 for none, and -100 where that is unknown.
            teacher_probabilities: [aspects, labels], another model's.
        """
        if attention_mask is None:
            given: Any = inputs_embeds if input_ids is None else input_ids
            attention_mask = torch.ones(given.shape[:2], dtype=torch.long, device=given.device)
        pieces = {"input_ids": input_ids, "inputs_embeds": inputs_embeds, "token_type_ids": token_type_ids}
        pieces |= {"position_ids": position_ids, "pos_ids": pos_ids, "aspect_distances": aspect_distances}
        tree = {"word_starts": word_starts, "word_ends": word_ends, "sentence_index": sentence_index}
        tree |= {"relation_ids": relation_ids, "aspect_mask": aspect_mask}
        encoded = self._run_encoder(
            attention_mask,
            **pieces,
            output_attentions=output_attentions or self.config.output_attentions or None,
            output_hidden_states=output_hidden_states or self.config.output_hidden_states or None,
        )
        is_learning = self.training and torch.is_grad_enabled()
        if is_learning and labels is None:
            warnings.warn(_WITHOUT_LABELS, stacklevel=2)
        # A CPU compiles a bf16 kernel for each shape. The products from here on are small, and of many shapes.
        with torch.autocast("cpu", enabled=False):
            views = key_phrase_mask if labels is not None and self.config.key_phrase_weight else None
            states, losses = self._read(encoded.last_hidden_state, **tree, key_phrase_mask=views), None
            if labels is not None:
                targets = Targets(labels, span_tags, opinion_tags, link_tags, request_tags, teacher_probabilities)
                if is_learning and (before := self._as_it_was(targets)):
                    with torch.no_grad():
                        piece_states = before._run_encoder(attention_mask, **pieces).last_hidden_state
                        targets.before, targets.attention_mask = before._read(piece_states, **tree), attention_mask
                losses = self.compute_losses(states, targets)
        output = TCLOutput(
            loss=None if losses is None else total_loss(self.config, losses),
            logits=states.logits,
            losses=losses,
            span_logits=states.span_logits,
            syntactic_vector=states.syntactic_vector,
            semantic_vector=states.semantic_vector,
            opinion_logits=states.opinion_logits,
            link_logits=states.link_logits,
            request_logits=states.request_logits,
            hidden_states=encoded.hidden_states,
            attentions=getattr(encoded, "attentions", None),
        )
        return output.to_tuple() if return_dict is False else output

    def _as_it_was(self, targets: Targets) -> "TCLModel | None":
        """A copy from the first step, if some head has no tags. It would otherwise go stale as the encoder changes."""
        heads = (name for name in HEADS if getattr(self, f"{name}_head") is not None)
        if not self.keeps_untaught_heads or all(getattr(targets, f"{name}_tags") is not None for name in heads):
            return None
        if "_before" not in vars(self):
            before = copy.copy(self)
            before._modules = copy.deepcopy(self._modules)
            object.__setattr__(self, "_before", before.requires_grad_(False).eval())  # so it is no part of this module
        kept: TCLModel = vars(self)["_before"]
        return kept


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
