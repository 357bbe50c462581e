"""What the fork server imports once, so that no run has to. None of it may start CUDA, which a fork cannot inherit."""

import os
from importlib import import_module

# Otherwise merely asking whether there is a GPU starts the driver.
os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"
os.environ["WANDB_ERROR_REPORTING"] = "false"

for name in ("skipbench.bench.launch.preflight", "skipbench.bench.launch.worker", "torch._dynamo", "wandb"):
    import_module(name)
