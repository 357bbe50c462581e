"""The LightningModule for segmentation."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from skipbench.bench.training.mask_scores import SCORES, mean_over_cases_then_classes, score_mask
from skipbench.bench.training.task import Evaluation, Observed, Task
from skipbench.configs.tracks import Segmentation
from skipbench.datamodules.base import Batch, channels_last
lazy from skipbench.bench.training.monai_parts import inferers

SMOOTHING = 1e-5


class Segmenter(Task):
    def loss(self, prediction: Tensor, target: Tensor) -> Tensor:
        """Cross-entropy plus one minus soft Dice, the latter for each sample and without the background."""
        log_chances = prediction.float().flatten(2).contiguous().log_softmax(1)
        classes = torch.arange(prediction.shape[1], device=target.device).view(1, -1, 1)
        truth = (target.flatten(1).unsqueeze(1) == classes).float()
        chances, present = log_chances[:, 1:].exp(), truth[:, 1:]
        dice = (2 * (chances * present).sum(2) + SMOOTHING) / (chances.sum(2) + present.sum(2) + SMOOTHING)
        smoothing = self.entry.recipe.label_smoothing
        wanted = truth * (1 - smoothing) + smoothing / truth.shape[1] if smoothing else truth
        return 1 - dice.mean() - (log_chances * wanted).sum(1).mean()

    def segment(self, image: Tensor, grid: tuple[int, ...]) -> np.ndarray | None:
        """The mask of one whole scan, on the scan's own grid. None if the network's output is not finite."""

        def predict(windows: Tensor) -> Tensor:
            return self(channels_last(windows)).float()

        logits = inferers.sliding_window_inference(
            image, self.entry.track.shape.grid, 2, predict, overlap=0.5, mode="gaussian"
        )
        assert isinstance(logits, Tensor)
        if logits.shape[2:] != grid:
            logits = F.interpolate(logits, grid, mode="trilinear")
        return logits[0].max(0).indices.byte().cpu().numpy() if logits.isfinite().all() else None

    def observe(self, batch: Batch) -> Observed:
        image, reference = batch
        track, volume = self.entry.track, reference.member.volume
        assert isinstance(track.task, Segmentation)
        found = self.segment(image, volume.grid)
        mask = np.zeros_like(reference.mask) if found is None else found
        scores = score_mask(mask, reference.mask, track.data.classes, volume.spacing, track.task.tolerance_mm)
        return {name: torch.from_numpy(values)[None] for name, values in scores.items()} | {
            "finite": torch.tensor([found is not None]),
            "subject": torch.tensor([reference.member.subject]),
            # A user's masks are anatomy, and never leave this function.
            "mask": torch.from_numpy(mask.ravel() if track.data.public else np.empty(0, np.uint8)),
        }

    def summarise(self, observed: Observed) -> Evaluation:
        if not observed["finite"].all():
            return Evaluation(dict.fromkeys(SCORES, math.nan))
        scores = {name: mean_over_cases_then_classes(observed[name]) for name in SCORES}
        by_class = enumerate(observed["dice"].nanmean(0).tolist(), 1)
        scores |= {f"dice_{number}": dice for number, dice in by_class if not math.isnan(dice)}
        cases = {
            name: tuple(None if math.isnan(score) else round(score, 5) for score in observed[name].nanmean(1).tolist())
            for name in SCORES
        }
        return Evaluation(scores, observed["mask"].numpy().tobytes(), cases, tuple(observed["subject"].tolist()))
