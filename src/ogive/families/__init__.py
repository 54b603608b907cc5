"""The distribution families. A module in `catalogue` that defines one registers it."""

import importlib
import pkgutil
import re

from ogive.errors import ModelError
from ogive.families import catalogue
from ogive.families.base import Family

FAMILIES: dict[str, type[Family]] = {
    name: member
    for found in pkgutil.iter_modules(catalogue.__path__)
    for module in [importlib.import_module(f"{catalogue.__name__}.{found.name}")]
    for name, member in vars(module).items()
    if isinstance(member, type) and issubclass(member, Family)
    if member.__module__ == module.__name__
}


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).lower()


def find_family(wanted: str | type[Family]) -> type[Family]:
    """A family by its code or its plain name, in any letter case."""
    if isinstance(wanted, type) and issubclass(wanted, Family):
        return wanted
    for name, family in FAMILIES.items():
        if isinstance(wanted, str) and _plain(wanted) in map(_plain, (name, *family.aliases)):
            return family
    raise ModelError(f"There is no family {wanted!r}. Choose from {', '.join(sorted(FAMILIES))}.")
