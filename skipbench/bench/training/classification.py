"""The LightningModule for classification."""

import torch.nn.functional as F
from torch import Tensor
from torchmetrics.functional.classification import multiclass_stat_scores

from skipbench.bench.report.records import label_dtype
from skipbench.bench.training.task import Evaluation, Observed, Task
from skipbench.datamodules.base import Batch


class Classifier(Task):
    def loss(self, prediction: Tensor, target: Tensor) -> Tensor:
        return F.cross_entropy(prediction, target, label_smoothing=self.entry.recipe.label_smoothing)

    def observe(self, batch: Batch) -> Observed:
        inputs, labels = batch
        logits = self(inputs).float()
        losses = F.cross_entropy(logits, labels, reduction="none")
        return {"predicted": logits.argmax(1).cpu(), "label": labels.cpu(), "loss": losses.cpu()}

    def summarise(self, observed: Observed) -> Evaluation:
        classes, predicted = max(2, self.entry.track.shape.outputs), observed["predicted"]
        # Counts, micro-averaged: exact, and right for unbalanced classes, which the default macro average is not.
        correct, *_, total = multiclass_stat_scores(predicted, observed["label"], classes, average="micro").tolist()
        scores = {"accuracy": 100 * correct / total, "loss": observed["loss"].double().mean().item()}
        return Evaluation(scores, predicted.numpy().astype(label_dtype(classes)).tobytes())
