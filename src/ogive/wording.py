"""Numbers and lists as a reader would write them."""

import math
from collections.abc import Iterable, Mapping


def ordinal(percent: float) -> str:
    """3rd, 97th, 2.5th."""
    text = f"{percent:.6g}" if percent == round(percent, 4) else f"{percent:.4g}"
    if text == "100":  # a centile by z can lie very close to it
        text = f"{percent:.10g}"
    plain_th = "." in text or text[-2:-1] == "1"
    return text + ("th" if plain_th else {"1": "st", "2": "nd", "3": "rd"}.get(text[-1], "th"))


def percentage(prob: float) -> str:
    return f"{100 * prob:.6g}%"


def to_precision(value: float, sd: float) -> str:
    """To the decimal place of the sd's second figure."""
    if not (0 < sd < math.inf and math.isfinite(value)):
        return f"{value:.4g}"
    decimals = 1 - math.floor(math.log10(sd))
    if -4 < decimals < 8:
        return f"{round(value, decimals):z.{max(decimals, 0)}f}"
    return f"{value:.{max(math.floor(math.log10(abs(value) or sd)) + decimals, 1)}e}"


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def in_words(items: Iterable[str]) -> str:
    """a, b and c."""
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last


def settings(values: Mapping[str, object]) -> str:
    """sex = F, height = 163."""
    return ", ".join(
        f"{name} = {f'{value:.6g}' if isinstance(value, float) else value}"
        for name, value in values.items()
    )


def sentences(*parts: object) -> str:
    """Those of the parts that apply, as a paragraph."""
    return " ".join(str(part) for part in parts if part)
