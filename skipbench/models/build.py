"""From a model spec to a network whose initial weights depend only on the seed and each layer's name."""

from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from skipbench.configs import plugins
from skipbench.configs.base import derive_seed
from skipbench.configs.errors import SkipbenchError
from skipbench.configs.families import CustomModel, ModelSpec
from skipbench.configs.tracks import Shape
from skipbench.models.densenet import build_densenet
from skipbench.models.highresnet import build_highresnet
from skipbench.models.joins import Join, make_join
from skipbench.models.resnet import build_resnet
from skipbench.models.unet import build_unet
from skipbench.models.vit import Transformer


def _build_custom(spec: CustomModel, shape: Shape) -> nn.Module:
    with plugins.blamed_on(spec):
        network = plugins.load(spec)(spec, shape, **spec.options)
    if not isinstance(network, nn.Module):
        raise SkipbenchError(f"{spec.source} must give a torch.nn.Module, not {type(network).__name__}")
    # Everyday code such as `x.view(len(x), -1)` fails on channels-last tensors.
    network.register_forward_pre_hook(lambda _, inputs: (inputs[0].contiguous(),))
    return network


BUILDERS: dict[str, Callable[[Any, Shape], nn.Module]] = {
    "resnet": build_resnet,
    "densenet": build_densenet,
    "unet": build_unet,
    "highresnet": build_highresnet,
    "vit": Transformer,
    "custom": _build_custom,
}


def build_network(spec: ModelSpec, shape: Shape, seed: int = 0) -> nn.Module:
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.default_generator.manual_seed(derive_seed(seed, "construct"))
        network = BUILDERS[spec.family](spec, shape)
        _initialise(network, "", seed, getattr(network, "init_module", lambda module: None))
    return network


def _initialise(module: nn.Module, name: str, seed: int, init_module: Callable[[nn.Module], None]) -> None:
    if not isinstance(module, Join):
        for child_name, child in module.named_children():
            _initialise(child, f"{name}.{child_name}", seed, init_module)
    torch.default_generator.manual_seed(derive_seed(seed, "init", name))
    if not isinstance(module, Join):
        init_module(module)
    elif hasattr(module, "spec") and module.state_dict():
        # A join sets its own starting values in its constructor, so it is made again under its own seed.
        module.load_state_dict(make_join(module.spec, module.site).state_dict())
