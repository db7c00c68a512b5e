"""Draws adstate's cost as a share of each peer's."""

from html import escape
from statistics import median

from comparison import Goal

LABELS, PEER_BAR, ROW = 560, 200, 24


def draw_chart(goals: list[Goal]) -> str:
    height = ROW * (len(goals) + 2)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="1000" height="{height}">',
        "<style>text { font: 12px sans-serif }</style>",
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{LABELS}" y="18">adstate’s cost as a share of the peer’s (grey)</text>',
    ]
    for index, goal in enumerate(goals):
        y = ROW * (index + 1) + 8
        share = median(goal.ratios) if goal.within else 1 / median(goal.ratios)
        label = escape(f"{goal.work}; {goal.peer}".replace("`", ""))
        parts += [
            f'<text x="{LABELS - 8}" y="{y + 13}" text-anchor="end">{label}</text>',
            f'<rect x="{LABELS}" y="{y}" width="{PEER_BAR}" height="18" fill="#ddd"/>',
            f'<rect x="{LABELS}" y="{y + 3}" width="{PEER_BAR * share:.0f}" height="12" fill="#1f6fb2"/>',
            f'<text x="{LABELS + PEER_BAR * max(share, 1) + 6:.0f}" y="{y + 13}">{share:.0%}</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])
