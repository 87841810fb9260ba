"""Numbers as an engineer would say them."""


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def duration(microseconds: float) -> str:
    return f"{number(microseconds / 1e6)} s" if microseconds >= 1e6 else f"{number(microseconds / 1e3)} ms"
