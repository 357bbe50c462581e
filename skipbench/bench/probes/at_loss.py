"""The held-out score at the moment when the training loss first came down to a given level."""

from skipbench.bench.probes.subject import Finding, Refused, Subject, lines
from skipbench.bench.report.records import RunRecord
from skipbench.configs.metrics import METRICS
from skipbench.configs.probes import AtLoss

# The curve's points are noisy; a lucky batch must not pass for the level.
SMOOTHED_OVER = 3


def step_at_loss(record: RunRecord, spec: AtLoss) -> int:
    curve = record.curves.get("loss", ())
    for index in range(len(curve)):
        window = [loss for _, loss in curve[max(0, index + 1 - SMOOTHED_OVER) : index + 1]]
        if sum(window) / len(window) <= spec.loss:
            return curve[index][0]
    raise Refused(f"its training loss never came down to {spec.loss}")


def measure(subject: Subject, spec: AtLoss) -> Finding:
    # The running statistics lag behind weights that are still moving fast, so they are taken afresh.
    subject.untrained = True
    score = subject.score(subject.held_out(spec.examples))
    label = f"held-out {METRICS[subject.data.track.task.scores[0]].label}"
    return Finding({"score": score}, [lines("training loss", label, [spec.loss], {"": [score]})])
