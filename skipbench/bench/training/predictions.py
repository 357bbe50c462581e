"""A finished run's segmentations, as NIfTI files and pictures. They stay in the output folder."""

from pathlib import Path

import numpy as np
import torch

from skipbench.bench.launch.external import place_this_process
from skipbench.bench.launch.options import Launch
from skipbench.bench.report.records import RunRecord
from skipbench.bench.report.slices import draw_slices
from skipbench.bench.training import checkpoints, hardware
from skipbench.bench.training.segmentation import Segmenter
from skipbench.bench.training.tasks import load_data
from skipbench.configs.entries import Run
from skipbench.datamodules.volumes.nifti import write_mask


@torch.no_grad()
def save_predictions(run: Run, record: RunRecord, weights: Path, folder: Path, launch: Launch) -> None:
    device = place_this_process(launch).device
    hardware.tune_process(record.environment.threads)
    task = Segmenter(run.entry).to(device).eval()
    task.network.load_state_dict(checkpoints.load(weights)["network"])
    data = load_data(run.entry, run.seed, launch.data_dir, device)
    for split in run.entry.track.data.splits[1:]:
        (folder / split).mkdir(parents=True, exist_ok=True)
        taken: set[str] = set()
        for number, (image, reference) in enumerate(data.eval_dataloader(split)):
            member, volume = reference.member, reference.member.volume
            with hardware.autocast(hardware.dtype_for(run.entry.recipe.precision, device), device):
                mask = task.segment(image, volume.grid)
            assert mask is not None
            # Lists often name every image alike, each in its subject's folder.
            name = f"{member.name}-{number}" if member.name in taken else member.name
            taken.add(name)
            write_mask(
                np.array(reference.values)[mask], folder / split / f"{name}.nii.gz", member.source, volume.spacing
            )
            scan = volume.array("image")[0]
            rows = [
                (title, scan, shown, volume.spacing)
                for title, shown in (("labels", reference.mask), ("prediction", mask))
            ]
            draw_slices(name, rows, reference.values, folder / split / f"{name}.png", through=reference.mask)
