"""Linear CKA between all depths, with the unbiased HSIC estimator, and how much of the embedding the stream keeps."""

import torch
import torch.nn.functional as F
from torch import Tensor

from skipbench.bench.probes.subject import Finding, Subject, heat, lines
from skipbench.bench.probes.taps import streams_by_depth
from skipbench.configs.probes import Similarity


def centred_gram(x: Tensor) -> Tensor:
    """U-centred (Szekely 2014), so that the inner product of two is the unbiased HSIC, up to a constant."""
    x = x.flatten(1).double()
    x = x - x.mean(0)
    gram, count = (x @ x.T).fill_diagonal_(0), len(x)
    sums = gram.sum(0) / (count - 2)
    return (gram - sums - sums[:, None] + sums.sum() / (count - 1)).fill_diagonal_(0)


def cka_matrix(grams: list[Tensor]) -> Tensor:
    unit = F.normalize(torch.stack(grams).flatten(1), eps=1e-300)
    return unit @ unit.T


def measure(subject: Subject, spec: Similarity) -> Finding:
    embedding: list[Tensor] = []
    kept: list[float] = []

    def reduce(x: Tensor) -> Tensor:
        varying = x - x.mean(0)
        embedding[:] = embedding or [varying]
        if x.shape == embedding[0].shape:
            kept.append(float(F.cosine_similarity(varying.flatten(1), embedding[0].flatten(1)).square().mean()))
        return centred_gram(x)

    examples = max(spec.examples, 128) if subject.data.track.shape.head == "mask" else spec.examples
    matrix = cka_matrix(streams_by_depth(subject, subject.batch(examples)[0], reduce))
    values = {"neighbours": float(matrix.diagonal(1).mean()), "first_last": float(matrix[0, -1]), "embedding": kept[-1]}
    return Finding(
        values,
        [
            lines(
                "merges passed, while the shape lasts",
                "share that is still the embedding",
                range(len(kept)),
                {"": kept},
            ),
            heat("CKA", "merges passed", "merges passed", matrix),
        ],
    )
