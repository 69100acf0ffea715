"""Finds the rules, actions, annotators and views, so that adding one is adding one file."""

import importlib
import pkgutil
from typing import Any


def exported(package: str, name: str) -> list[Any]:
    """The attribute `name` of each module in `package` that has it, in the order of the modules' names."""
    found = pkgutil.iter_modules(importlib.import_module(package).__path__)
    modules = [importlib.import_module(f"{package}.{module.name}") for module in found]
    return [getattr(module, name) for module in modules if hasattr(module, name)]
