"""The loss's top Hessian eigenvalue, by Lanczos iteration, and its trace, by Hutchinson's estimator."""

from itertools import accumulate

import numpy as np
import torch
from scipy.sparse.linalg import LinearOperator, eigsh
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from skipbench.bench.probes.subject import Finding, Refused, Subject, lines
from skipbench.configs.probes import Hessian
from skipbench.models import Join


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
    top = eigsh(operator, 1, which="LA", ncv=min(count, 12), tol=1e-2, v0=random.normal(size=count))[0][0]
    draws = [float(signs @ times(signs)) for signs in (random.choice([-1.0, 1.0], count) for _ in range(spec.draws))]
    running = [total / number for number, total in enumerate(accumulate(draws), 1)]
    series = {"trace, as estimated so far": running, "top eigenvalue": [float(top)] * spec.draws}
    panel = lines("random vectors drawn", "curvature", range(1, spec.draws + 1), dict(series), "y")
    return Finding({"top": float(top), "trace": running[-1]}, [panel])
