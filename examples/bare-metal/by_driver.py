"""Draws the same cube with qpuc's own driver, as driver.png in the current folder.

usage: by_driver.py TARGET WIDTHxHEIGHT
"""

import struct
import subprocess
import sys
import zlib
from pathlib import Path

HERE = Path(__file__).parent


def texture() -> bytes:
    def chunk(body: bytes) -> bytes:
        length, checksum = len(body) - 4, zlib.crc32(body)
        return struct.pack(">I", length) + body + struct.pack(">I", checksum)

    def pixel(x: int, y: int) -> bytes:
        return bytes([255] * 3 if (x // 8 + y // 8) % 2 else [4 * x, 4 * y, 128])

    rows = b"".join(b"\0" + b"".join(pixel(x, y) for x in range(64)) for y in range(64))
    header = b"IHDR" + struct.pack(">2I5B", 64, 64, 8, 2, 0, 0, 0)
    bodies = [header, b"IDAT" + zlib.compress(rows), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, bodies))


def attributes() -> dict[str, list[int]]:
    values: dict[str, list[int]] = {"position": [], "normal": [], "uv": []}
    for axis, side in [(axis, side) for axis in range(3) for side in (-1, 1)]:
        for u, v in [(0, 0), (1, 0), (0, 1), (0, 1), (1, 0), (1, 1)]:
            position, normal = [side, side * (2 * u - 1), 2 * v - 1], [side, 0, 0]
            values["position"] += [position[(i - axis) % 3] for i in range(3)]
            values["normal"] += [normal[(i - axis) % 3] for i in range(3)]
            values["uv"] += [u, v]
    return values


def main() -> None:
    target, size = sys.argv[1:]
    width, height = map(int, size.split("x"))
    Path("texture.png").write_bytes(texture())
    command = ["qpuc", "run", str(HERE / "cube.vert"), str(HERE / "cube.frag")]
    command += ["--target", target, "--size", size, "--depth-test", "-o", "driver.png"]
    command += ["--set", "angle=0.6", "--set", f"aspect={width / height}"]
    command += ["--texture", "albedo=texture.png", "--sampler", "linear,clamp,nomip"]
    command += ["--clear", f"{16 / 255},{32 / 255},{64 / 255},1"]
    for name, numbers in attributes().items():
        command += ["--attribute", f"{name}={','.join(map(str, numbers))}"]
    subprocess.run(command, check=True)


if __name__ == "__main__":
    main()
