"""The Triplet Contrastive Learning network (section 3 of the paper)."""

import os
import warnings
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from transformers import AutoModel, PreTrainedModel
from transformers.dynamic_module_utils import custom_object_save
from transformers.utils import ModelOutput

# transformers 4 copies only the files that this one names, so every sibling that it needs is imported here.
from .aspect_tree import NUM_DISTANCES  # noqa: F401
from .configuration import TCLConfig
from .encoders import BiLSTMEncoder, pool_pieces, static_attention_mask, without_pooler
from .global_batch import GlobalBatch
from .key_phrases import POS_TAGS  # noqa: F401
from .layers import BiaffineUnit, RelationalAttention, SemanticGraphConvolution, Update, average_pool
from .losses import dual_contrastive_loss, key_phrase_loss, orthogonal_loss
from .opinion_heads import LinkHead, link_loss, opinion_head, opinion_loss
from .spans import CharSpan  # noqa: F401
from .tagging import IGNORED, NUM_TAGS


@dataclass
class TCLOutput(ModelOutput):
    """
    Args:
        loss: The weighted total (Eq 19), when there are labels.
        logits: [aspects, labels], before the softmax of Eq 16.
        losses: Each term of `loss` by name, before its weight.
        span_logits: [sentences, pieces, 3] (outside, begin, inside), if the model finds aspects.
        syntactic_vector, semantic_vector: [aspects, hidden], Eq 15 and Eq 14. A baseline gives its one vector as both.
        opinion_logits, link_logits: [sentences, pieces, states, 3] and [aspects, words], if the model finds opinions.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    losses: dict[str, Tensor] | None = None
    span_logits: Tensor | None = None
    syntactic_vector: Tensor | None = None
    semantic_vector: Tensor | None = None
    opinion_logits: Tensor | None = None
    link_logits: Tensor | None = None


@dataclass
class AspectStates:
    """What `TCLModel.judge` works out for each aspect, and `TCLModel.compute_losses` reads."""

    logits: Tensor  # [aspects, labels]
    syntactic_vector: Tensor  # [aspects, hidden]
    semantic_vector: Tensor  # [aspects, hidden]
    syntactic_views: Tensor  # [views, aspects, words, hidden]: M_syn, then M_syn_pos and M_syn_neg if asked for
    semantic_adjacency: Tensor  # [aspects, words, words]
    word_mask: Tensor  # [aspects, words]
    link_logits: Tensor | None = None  # [aspects, words]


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

    def __init_subclass__(cls, **kwargs: Any) -> None:
        """A subclass that overrides a loss saves as a plain TCL model, since its own file might not travel."""
        super().__init_subclass__(**kwargs)
        cls._auto_class = None

    def __init__(self, config: TCLConfig, encoder: PreTrainedModel | None = None) -> None:
        """Build with random weights, around a pretrained `encoder` if one is given."""
        super().__init__(config)
        self.encoder: Any
        self.projection: nn.Module
        if config.encoding == "words":
            self.encoder, self.projection = BiLSTMEncoder(config), nn.Identity()
            encoder_size = config.hidden_size
        elif config.encoder_config is None:
            raise ValueError(f"{config.encoding} encoding needs an encoder_config.")
        else:
            encoder_size = config.encoder_config.hidden_size
            self.encoder = without_pooler(encoder or AutoModel.from_config(config.encoder_config))
            self.projection = nn.Linear(encoder_size, config.hidden_size)
        self.dropout = nn.Dropout(config.dropout)
        self.is_baseline = config.baseline != "none"
        if not self.is_baseline:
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
        self.classifier = nn.Linear(config.hidden_size * (1 if self.is_baseline else 2), config.num_labels or 0)
        self.span_head = None
        if config.finds_aspects:
            self.span_head = nn.Sequential(
                nn.Linear(encoder_size, config.hidden_size), nn.GELU(), nn.Linear(config.hidden_size, NUM_TAGS)
            )
        self.opinion_head = opinion_head(config) if config.finds_opinions else None
        self.link_head = LinkHead(config) if config.finds_opinions else None
        self.post_init()
        self._freeze_unused()

    @classmethod
    def from_pretrained(cls, *args: Any, **kwargs: Any) -> Any:
        """Load as usual. The heads that find things come frozen, since `Trainer` has no tags to train them with."""
        if hasattr(cls, "set_use_kernels"):  # with transformers 5's Hub kernels on, `train()` fails under XLA
            kwargs.setdefault("use_kernels", False)
        loaded: Any = super().from_pretrained(*args, **kwargs)
        model = loaded[0] if isinstance(loaded, tuple) else loaded
        model.config.label2id = {label: index for index, label in model.config.id2label.items()}
        model._freeze_unused()
        for head in filter(None, (model.span_head, model.opinion_head, model.link_head)):
            head.requires_grad_(False)
        return loaded

    def save_pretrained(self, save_directory: Any, *args: Any, **kwargs: Any) -> None:
        if self._auto_class is None:  # a subclass
            os.makedirs(save_directory, exist_ok=True)
            custom_object_save(TCLModel, save_directory)
        super().save_pretrained(save_directory, *args, **kwargs)

    def _freeze_unused(self) -> None:
        if self.config.encoding == "words":
            self.encoder.words.requires_grad_(not self.config.freeze_vectors)
        for view in () if self.is_baseline else (self.positive_attention, self.negative_attention):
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
        is_lstm = self.config.encoding == "words"
        embeddings: nn.Module = self.encoder.words if is_lstm else self.encoder.get_input_embeddings()
        return embeddings

    def set_input_embeddings(self, value: nn.Module) -> None:
        if self.config.encoding == "words":
            self.encoder.words = value
        else:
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
        states: Tensor
        if self.config.encoding == "words":
            states = self.encoder(input_ids, attention_mask, pos_ids, aspect_distances)
        else:
            if self.static_shapes or input_ids.device.type != "cpu":
                attention_mask = static_attention_mask(self.encoder, attention_mask)
            types = {} if token_type_ids is None else {"token_type_ids": token_type_ids}
            states = self.encoder(input_ids=input_ids, attention_mask=attention_mask, **types)[0]
        return states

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

        def per_aspect(by_sentence: Tensor) -> Tensor:
            return by_sentence if sentence_index is None else by_sentence.index_select(0, sentence_index)

        word_mask = word_ends > word_starts
        if self.config.baseline == "spc":
            return self._baseline_states(per_aspect(self.projection(piece_states[:, 0]).tanh()), per_aspect(word_mask))
        words = self.dropout(self.projection(pool_pieces(piece_states, word_starts, word_ends)))  # H
        if self.config.baseline == "pooling":
            return self._baseline_states(average_pool(per_aspect(words), aspect_mask), per_aspect(word_mask))
        # The semantic branch does not depend on the aspect, so it runs once per sentence.
        semantic, adjacency = self.semantic_convolution(words, word_mask)  # Eq 10-11
        words, semantic, adjacency, word_mask = map(per_aspect, (words, semantic, adjacency, word_mask))

        relations = self.relation_embeddings(relation_ids)  # H_D: [aspects, words, relation]

        def view(attention: RelationalAttention, relations: Tensor) -> Tensor:
            attended: Tensor = attention(words, relations, word_mask)
            return attended if self.relation_values is None else attended + self.relation_values(relations)

        views = [view(self.relational_attention, relations)]  # Eq 1-2
        if key_phrase_mask is not None:
            is_key = per_aspect(key_phrase_mask).bool()[:, :, None]
            views.append(view(self.positive_attention, relations * is_key))  # Eq 3, 5, 7
            views.append(view(self.negative_attention, relations * ~is_key))  # Eq 4, 6, 8
        syntactic = self.syntactic_update(words, torch.stack(views))  # [views, aspects, words, hidden]

        syntactic, semantic = self.biaffine(syntactic, semantic, word_mask)  # Eq 12-13
        semantic_vector = average_pool(semantic, aspect_mask)  # Eq 14
        syntactic_vector = average_pool(syntactic[0], aspect_mask)  # Eq 15
        logits = self._classify(torch.cat([semantic_vector, syntactic_vector], dim=-1))  # Eq 16
        states = AspectStates(logits, syntactic_vector, semantic_vector, syntactic, adjacency, word_mask)
        if self.link_head is not None:
            states.link_logits = self.link_head(syntactic_vector, syntactic[0], relations, aspect_mask)
        return states

    def _classify(self, vectors: Tensor) -> Tensor:
        logits: Tensor = self.classifier(self.dropout(vectors))
        return logits if self.training else logits / self.config.calibration_temperature

    def _baseline_states(self, vectors: Tensor, word_mask: Tensor) -> AspectStates:
        absent = vectors.new_empty(0)
        return AspectStates(self._classify(vectors), vectors, vectors, absent, absent, word_mask)

    def compute_losses(
        self, states: AspectStates, labels: Tensor, span_logits: Tensor | None = None, span_tags: Tensor | None = None
    ) -> dict[str, Tensor]:
        """Every term of Eq 19 whose weight is not 0, by name. Override this to change a term or to add one.

        `forward` multiplies the term `name` by `config.<name>_weight`, or by 1 if the config has no such field.
        The last term of Eq 19, the L2 penalty, is the optimiser's.
        """
        config = self.config
        batch = self._global_batch(labels)
        terms = {
            "cross_entropy": cross_entropy(
                states.logits.float(), labels, reduction="none", label_smoothing=config.label_smoothing
            )
        }
        if not self.is_baseline:
            terms |= self._tcl_terms(states, labels, batch)
        losses = {name: batch.mean(values, labels != IGNORED) for name, values in terms.items()}
        if span_logits is not None and span_tags is not None:
            per_piece = cross_entropy(span_logits.float().flatten(0, 1), span_tags.flatten(), reduction="none")
            losses["span"] = batch.mean(per_piece, span_tags.flatten() != IGNORED)
        return losses

    def _global_batch(self, labels: Tensor) -> GlobalBatch:
        return GlobalBatch(training=self.training, equal_sizes=self.static_shapes or labels.device.type == "xla")

    def _tcl_terms(self, states: AspectStates, labels: Tensor, batch: GlobalBatch) -> dict[str, Tensor]:
        config, terms = self.config, {}
        if config.orthogonal_weight:  # Eq 20
            terms["orthogonal"] = orthogonal_loss(
                states.semantic_adjacency, states.word_mask, diagonal=config.orthogonal_diagonal
            )
        if config.syn_sem_weight or config.sem_syn_weight:
            syntactic, semantic = states.syntactic_vector, states.semantic_vector
            all_syntactic, all_semantic = batch.gather(torch.stack([syntactic, semantic], dim=1).float()).unbind(1)
            all_labels = batch.gather(labels, IGNORED)
            if config.syn_sem_weight:  # Eq 17
                terms["syn_sem"] = dual_contrastive_loss(
                    syntactic, labels, all_semantic, all_labels, config.syn_sem_temperature
                )
            if config.sem_syn_weight:  # Eq 18
                terms["sem_syn"] = dual_contrastive_loss(
                    semantic, labels, all_syntactic, all_labels, config.sem_syn_temperature
                )
        if config.key_phrase_weight:  # Eq 9
            full, positive, negative = states.syntactic_views
            terms["key_phrase"] = key_phrase_loss(
                full, positive, negative, states.word_mask, config.key_phrase_temperature
            )
        return terms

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
        logit_offsets: Tensor | None = None,
        return_dict: bool | None = None,
        opinion_tags: Tensor | None = None,
        link_tags: Tensor | None = None,
    ) -> TCLOutput | tuple[Any, ...]:
        """Judge each aspect and, given `labels`, compute the losses. `TCLTokenizer` makes the inputs.

        Args:
            word_starts, word_ends: [sentences, words], each word's pieces as a half-open range; 0, 0 is padding.
            key_phrase_mask: [sentences, words].
            relation_ids, aspect_mask: [aspects, words].
            sentence_index: [aspects], each aspect's sentence. Without it, row i holds aspect i.
            labels: [aspects]; -100 leaves an aspect out of every loss.
            span_tags: [sentences, pieces], the span head's targets; -100 is unknown.
            logit_offsets: [aspects, labels], added to the logits in the losses alone.
            opinion_tags: [sentences, pieces], from `tag_opinions`.
            link_tags: [aspects, words]: 1 in the aspect's own opinions, 0 in others, and -100 elsewhere.
        """
        if self.training and torch.is_grad_enabled():
            self._before_training_step(labels, span_tags)
        piece_states = self.encode(input_ids, attention_mask, token_type_ids, pos_ids, aspect_distances)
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
            offset = states if logit_offsets is None else replace(states, logits=states.logits + logit_offsets)
            losses = self.compute_losses(offset, labels, span_logits, span_tags)
            for name, term, logits, tags in (
                ("opinion", opinion_loss, opinion_logits, opinion_tags),
                ("link", link_loss, states.link_logits, link_tags),
            ):
                if logits is not None and tags is not None:
                    losses[name] = self._global_batch(labels).mean(term(logits, tags), tags.flatten() != IGNORED)
            weighted = [getattr(self.config, f"{name}_weight", 1.0) * value for name, value in losses.items()]
            loss = torch.stack(weighted).sum()  # Eq 19
        output = TCLOutput(
            loss=loss,
            logits=states.logits,
            losses=losses,
            span_logits=span_logits,
            syntactic_vector=states.syntactic_vector,
            semantic_vector=states.semantic_vector,
            opinion_logits=opinion_logits,
            link_logits=states.link_logits,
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
        elif not next(self.span_head.parameters()).requires_grad:
            warnings.warn("The span head is frozen. Call model.span_head.requires_grad_() to train it.", stacklevel=2)


TCLModel.register_for_auto_class("AutoModel")
