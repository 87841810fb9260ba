"""Each arm's AC@1 with its interval, as an SVG."""

from observability_assets.exam.arms import OURS
from observability_assets.exam.result import Result

LEFT, WIDTH, ROW = 130, 360, 26


def first_place_plot(result: Result) -> str:
    scored = {name: arm.ac_at_1 for name, arm in result.arms.items() if arm.ac_at_1}
    height = ROW * (len(scored) + 1) + 10
    parts = [f'<text x="{LEFT}" y="17">Cause ranked first, with 95% interval</text>']
    for row, (name, estimate) in enumerate(scored.items(), 1):
        y, colour = ROW * row + ROW // 2, "#4f43dd" if name.startswith(OURS) else "#9aa0b4"
        low, high = (LEFT + WIDTH * share for share in (estimate.low, estimate.high))
        parts += [
            f'<text x="{LEFT - 8}" y="{y + 4}" text-anchor="end">{name}</text>',
            f'<rect x="{LEFT}" y="{y - 8}" width="{WIDTH * estimate.value:.0f}" height="16" fill="{colour}"/>',
            f'<path d="M{low:.0f} {y - 4}v8m0 -4H{high:.0f}m0 -4v8" stroke="#111" fill="none"/>',
            f'<text x="{LEFT + WIDTH + 8}" y="{y + 4}">{estimate.value:.0%}</text>',
        ]
    size = f'width="{LEFT + WIDTH + 50}" height="{height}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
        f'<rect {size} fill="#fff"/>{"".join(parts)}</svg>'
    )
