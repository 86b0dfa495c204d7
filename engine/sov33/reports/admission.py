"""Which runs may count for a gate, as far as that shows without verifying them."""

from typing import Literal

from sov33.keys.trust import Trust
from sov33.reports.gates import Gate, Policy
from sov33.reports.results import Entry, Results

Status = Literal["passed", "failed", "unmeasured"]

_FEWEST_JUDGED = 0.95


def other_experiment(gate: Gate, entry: Entry, results: Results) -> str | None:
    """Why the run was no attempt at this gate. Such a run does not hide an older one."""
    if results.lineage(entry)[-1].imported:
        return "graded replies that were made elsewhere"
    if not entry.whole:
        return f"is a sample: {entry.questions.count:,} of {entry.n_available:,} questions"
    # The headline of a pooled run is its test split's.
    if gate.split not in (None, "test" if entry.split == "all" else entry.split):
        return f"is of the {entry.split} split"
    if entry.protocol != gate.protocol:
        return f"used the {entry.protocol} protocol"
    if entry.judge not in (None, gate.judge):
        return f"was judged by {entry.judge}"
    return "was cancelled" if entry.state == "cancelled" else None


def shortfall(gate: Gate, entry: Entry) -> str | None:
    """Why an attempt gave no score to go by."""
    if entry.state != "sealed" or entry.headline is None:
        return f"is {entry.state}"
    metric, counts = entry.headline.metrics.get(gate.metric), entry.headline.counts
    if metric is None or metric.value is None:
        return f"has no {gate.metric}"
    # A missing reply is wrong elsewhere, but here it is left out of the mean, and may lift it.
    unrated = counts.get("judge_unreadable", 0) > (1 - _FEWEST_JUDGED) * counts.get("to_judge", 0)
    if entry.judge and (counts.get("errors") or unrated):
        return f"has verdicts on only {counts.get('judged')} of {counts.get('to_judge')} replies"
    return None


class Glance:
    """A gate result for each run of a list. It takes the runs at their word: `gate` verifies."""

    def __init__(self, results: Results, policy: Policy) -> None:
        self._results, self._policy, self._trust = results, policy, Trust()
        self._believed: dict[tuple[str, str], bool] = {}

    def status(self, run_id: str) -> tuple[Status, str] | None:
        """With a few words on why. Nothing if no gate is chosen for the run's benchmark."""
        entry = self._results.entries.get(run_id)
        if entry is None or entry.bench not in self._policy.chosen:
            return None
        gate = self._policy.gates[entry.bench]
        if why := other_experiment(gate, entry, self._results) or shortfall(gate, entry):
            return "unmeasured", f"it {why}"
        if entry.unofficial:
            return "unmeasured", "its questions are unconfirmed"
        if not self._trusted(entry):
            return "unmeasured", "its signer is not trusted"
        assert entry.headline is not None
        value = entry.headline.metrics[gate.metric].value or 0
        return "passed" if gate.reached_by(value) else "failed", f"it needs {gate.needs}"

    def _trusted(self, entry: Entry) -> bool:
        if (root := entry.root) is None:
            return False
        # A published key is valid for a term, so the day counts too.
        if (key := (root.verify_key, root.timestamp[:10])) not in self._believed:
            standing, _ = self._trust.standing(root.verify_key, root.timestamp)
            self._believed[key] = standing in ("sovereign", "trusted")
        return self._believed[key]
