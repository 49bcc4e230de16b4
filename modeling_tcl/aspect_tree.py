"""The aspect-oriented dependency tree (Algorithm 1), as one relation per word."""

from collections.abc import Collection, Iterable, Sequence

MAX_HOPS = 5
MAX_DISTANCE = 40
NUM_DISTANCES = 2 * MAX_DISTANCE + 2

PADDING, UNKNOWN, ASPECT, UNREACHABLE = "<pad>", "<unknown>", "<aspect>", "<unreachable>"


def relation_vocabulary(dependency_labels: Iterable[str]) -> list[str]:
    """Every relation that `aspect_relations` can give for a parser with these labels. Id 0 is padding."""
    far = [f"{hops}:con" for hops in range(2, MAX_HOPS + 1)]
    near = [f"{label}:{side}" for label in sorted(set(dependency_labels)) for side in ("head", "child")]
    return [PADDING, UNKNOWN, ASPECT, UNREACHABLE, *far, *near]


def aspect_relations(heads: Sequence[int], labels: Sequence[str], aspect_words: Collection[int]) -> list[str]:
    """Re-root a parse at the aspect and name each word's relation to it (Algorithm 1).

    The aspect's words count as one root. A word one hop away keeps the dependency label, with `:head` if it
    governs the aspect and `:child` if it depends on it. A word n hops away gets `n:con`, capped at `MAX_HOPS`.

    Args:
        heads: Each word's head, from 0. A root points at itself or outside the sentence. Forests and cycles are fine.
        labels: Each word's dependency label, for the edge to its head.
    """
    edges: list[list[tuple[int, str]]] = [[] for _ in heads]
    for child, head in enumerate(heads):
        if head != child and 0 <= head < len(heads):
            edges[head].append((child, f"{labels[child]}:child"))
            edges[child].append((head, f"{labels[child]}:head"))

    frontier = sorted(aspect_words)
    relations = dict.fromkeys(frontier, ASPECT)
    hops = 0
    while frontier:
        hops += 1
        reached = []
        for word in frontier:
            for neighbour, edge in edges[word]:
                if neighbour not in relations:
                    relations[neighbour] = edge if hops == 1 else f"{min(hops, MAX_HOPS)}:con"
                    reached.append(neighbour)
        frontier = reached
    return [relations.get(word, UNREACHABLE) for word in range(len(heads))]


def aspect_distances(num_words: int, aspect_words: Collection[int]) -> list[int]:
    """Each word's signed distance to the aspect in the sentence, as an id from 1 (0 is padding)."""
    first, last = min(aspect_words), max(aspect_words)
    distances = (min(word - first, 0) + max(word - last, 0) for word in range(num_words))
    return [max(-MAX_DISTANCE, min(distance, MAX_DISTANCE)) + MAX_DISTANCE + 1 for distance in distances]
