"""The loss's top Hessian eigenvalue, by Lanczos iteration, and its trace, by Hutchinson's estimator."""

from itertools import accumulate

import numpy as np
import torch
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from skipbench.bench.probes.subject import Finding, Refused, Subject, lines
from skipbench.configs.probes import Hessian
from skipbench.models import Join

EIGENVALUES = 3


def measure(subject: Subject, spec: Hessian) -> Finding:
    if any(isinstance(module, Join) and not module.true_gradient for module in subject.network.modules()):
        raise Refused("a one-way skip's backward pass is the derivative of no function, so there is no Hessian")
    inputs, targets = subject.batch(spec.examples)
    network = subject.network.train().requires_grad_()
    # The fused attention kernels have no second derivative.
    with sdpa_kernel(SDPBackend.MATH):
        loss = subject.task.loss(network(inputs), targets)
    parameters = list(network.parameters())

    def flat_gradient(of: Tensor, again: bool) -> Tensor:
        parts = torch.autograd.grad(of, parameters, retain_graph=True, create_graph=again, materialize_grads=True)
        return torch.cat([part.reshape(-1) for part in parts])

    gradient = flat_gradient(loss, again=True)

    def times(vector: np.ndarray) -> np.ndarray:
        product = flat_gradient(gradient @ torch.from_numpy(vector.ravel()).to(gradient), again=False)
        if not product.isfinite().all():
            raise Refused("its second derivatives overflow")
        return product.double().cpu().numpy()

    count, random = len(gradient), np.random.RandomState(0)
    operator = LinearOperator((count, count), times, dtype=np.float64)
    try:
        found = eigsh(operator, EIGENVALUES, which="LA", ncv=min(count, 16), tol=2e-2, v0=random.normal(size=count))[0]
    except ArpackError:
        raise Refused("the eigenvalue search did not settle, as where the loss is flat") from None
    largest = sorted(map(float, found), reverse=True)
    draws = [float(signs @ times(signs)) for signs in (random.choice([-1.0, 1.0], count) for _ in range(spec.draws))]
    running = [total / number for number, total in enumerate(accumulate(draws), 1)]
    drawn = range(1, spec.draws + 1)
    panels = [
        lines("random vectors drawn", "trace, as estimated so far", drawn, {"": running}),
        lines("rank of the eigenvalue", "eigenvalue", range(1, len(largest) + 1), {"": largest}, "y"),
    ]
    return Finding({"top": largest[0], "trace": running[-1]}, [*panels])
