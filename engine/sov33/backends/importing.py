"""Importing an engine, which makes a million objects that all stay."""

import gc
from importlib import import_module
from types import ModuleType


def import_engine(name: str) -> ModuleType:
    """Without the collector, which would spend a sixth of the time finding no garbage."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        return import_module(name)
    finally:
        if not gc.get_freeze_count():  # The pair files them all as old, without a visit.
            gc.freeze()
            gc.unfreeze()
        if collecting:
            gc.enable()
