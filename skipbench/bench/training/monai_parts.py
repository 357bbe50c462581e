"""MONAI, which the rest of skipbench imports from here."""

from unittest.mock import patch

import torch

# MONAI 1.6.2 decorates two networks that we never build with `torch.jit.interface`, which torch 2.16 has dropped.
with patch.object(torch.jit, "interface", lambda cls: cls, create=True):
    from monai import inferers, losses, metrics, transforms
    from monai.networks import nets

__all__ = ["inferers", "losses", "metrics", "nets", "transforms"]
