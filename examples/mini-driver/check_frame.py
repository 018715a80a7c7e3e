"""Compares a frame.rgba with the triangle of main.c, worked out on the CPU."""

import sys
from pathlib import Path

SIZE = 64
BACKGROUND = [0x20, 0x20, 0x20, 0xFF]
TINT = [1.0, 0.5, 0.75]
SCALE = 0.875


def main() -> None:
    frame = Path(sys.argv[1]).read_bytes()
    for index in range(SIZE * SIZE):
        row, column = divmod(index, SIZE)
        x, y = (((2 * at + 1) / SIZE - 1) / SCALE for at in (column, row))
        # Each corner has one primary, so the paint is the barycentric weights.
        # No pixel's centre lies on an edge.
        weights = [(1 - y) / 2, (1 + y) / 4 - x / 2, (1 + y) / 4 + x / 2]
        paint = [255 * weight * tint for weight, tint in zip(weights, TINT)]
        added = [min(255, a + b) for a, b in zip(paint, BACKGROUND)]
        expected = [*added, 255] if min(weights) > 0 else BACKGROUND
        pixel = list(frame[4 * index :][:4])
        if any(abs(a - b) > 1 for a, b in zip(pixel, expected, strict=True)):
            sys.exit(f"{sys.argv[1]}: ({column}, {row}) is {pixel}, not {expected}")
    print(f"{sys.argv[1]}: all {SIZE * SIZE} pixels are right")


if __name__ == "__main__":
    main()
