"""Draws loop time against nodes as a small SVG."""

import math

_COLOURS = ("#9aa0a6", "#c58af9", "#1a73e8")
_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 610, 20, 270


def draw(series):
    """`series` maps a name to its points, each a number of nodes and of seconds."""
    points = [point for line in series.values() for point in line]
    most_nodes = max(nodes for nodes, _ in points)
    step = math.ceil(max(seconds for _, seconds in points) / 4)

    def x(nodes):
        return round(_LEFT + (_RIGHT - _LEFT) * nodes / most_nodes)

    def y(seconds):
        return round(_BOTTOM - (_BOTTOM - _TOP) * seconds / (4 * step))

    parts = ['<rect width="640" height="320" fill="white"/>']
    for seconds in range(0, 4 * step + 1, step):
        parts.append(f'<path d="M{_LEFT} {y(seconds)}H{_RIGHT}" stroke="#e8eaed"/>')
        parts.append(f'<text x="48" y="{y(seconds) + 4}" text-anchor="end">{seconds} s</text>')
    for nodes in sorted({nodes for nodes, _ in points}):
        parts.append(f'<text x="{x(nodes)}" y="290" text-anchor="middle">{nodes:,}</text>')
    parts.append('<text x="333" y="310" text-anchor="middle">nodes</text>')
    for row, ((name, line), colour) in enumerate(zip(series.items(), _COLOURS, strict=True)):
        path = " ".join(f"{x(nodes)},{y(seconds)}" for nodes, seconds in line)
        parts.append(f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"/>')
        parts += [f'<circle cx="{x(n)}" cy="{y(s)}" r="3.5" fill="{colour}"/>' for n, s in line]
        parts.append(f'<path d="M72 {36 + 18 * row}h20" stroke="{colour}" stroke-width="3"/>')
        parts.append(f'<text x="100" y="{40 + 18 * row}">{name}</text>')
    head = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 640 320" '
    head += 'font-family="sans-serif" font-size="13">'
    return "\n".join([head, *parts, "</svg>", ""])
