"""Figures in words, the same on the command line and in the console."""

import time

from sov33.records import Metric

LOSSES = ("cut_off", "unanswered", "errors")
"""The counts that always stand beside a score."""


def is_elo(name: str) -> bool:
    return name.startswith("rating")


def is_rate(name: str) -> bool:
    return not (name.startswith("judge_score") or is_elo(name))


def figure(name: str, value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.2%}" if is_rate(name) else f"{value:.2f}"


def interval(name: str, metric: Metric) -> str:
    return (
        "" if metric.low is None else f"{figure(name, metric.low)} to {figure(name, metric.high)}"
    )


def score(name: str, metric: Metric | None) -> str:
    if metric is None or metric.value is None:
        return "-"
    bounds = interval(name, metric)
    return figure(name, metric.value) + (f" ({bounds})" if bounds else "")


def counts(found: dict[str, int]) -> str:
    shown = {name: count for name, count in found.items() if count or name in LOSSES}
    return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in shown.items())


def usage(amounts: dict[str, float]) -> str:
    def words(name: str, amount: float) -> str:
        figure = f"${amount:,.4f}" if name.endswith("_usd") else f"{amount:,.0f}"
        return f"{figure} {name.removesuffix('_usd').replace('_', ' ')}"

    return ", ".join(words(name, amount) for name, amount in amounts.items())


def duration(seconds: float) -> str:
    minutes, second = divmod(round(seconds), 60)
    hours, minute = divmod(minutes, 60)
    return (
        f"{hours}h{minute:02}m" if hours else f"{minute}m{second:02}s" if minute else f"{second}s"
    )


def moment(timestamp: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(timestamp))
