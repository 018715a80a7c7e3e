"""Launches saxpy.comp from its JSON, on the emulator or through py-videocore.

qpuc compile saxpy.comp --target pi5 -o saxpy.json
python3 saxpy.py saxpy.json [--on-pi]
"""

import argparse
import importlib
import json
import math
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

MEMORY_BYTES = 1 << 16
COUNT = 1000
A = 3.0

Pipeline = dict[str, Any]
# Given the memory's GPU address, gives its contents and the dispatch's words.
Prepare = Callable[[int], tuple[bytes, list[int]]]


def fill(pipeline: Pipeline, block: str, values: dict[str, Any]) -> list[int]:
    """The words of one block of the recipe, for any shader."""
    recipe = pipeline["recipe"]

    def bits(factor: dict[str, int]) -> int:
        declared = recipe["values"][factor["value"]]
        given = values[declared["name"]]
        scalar = given[factor["index"]] if declared["length"] > 1 else given
        if declared["type"] == "f32":
            return int.from_bytes(struct.pack("<f", scalar), "little")
        return int(scalar)

    def evaluate(word: dict[str, Any]) -> int:
        factors = [bits(factor) for factor in word.get("factors", [])]
        product = word.get("scale", 1) * math.prod(factors) if factors else 0
        return int(word["constant"] + product) % 2**32

    (words,) = (each["words"] for each in recipe["blocks"] if each["name"] == block)
    return [evaluate(word) for word in words]


def lay_out(pipeline: Pipeline, base: int) -> tuple[bytes, list[int]]:
    """Puts y, x, the code and the uniforms in memory, in that order."""
    memory = bytearray()

    def place(kind: str, numbers: list[Any]) -> int:
        address = base + len(memory)
        memory.extend(struct.pack(f"<{len(numbers)}{kind}", *numbers))
        memory.extend(bytes(-len(memory) % 16))
        return address

    (program,) = pipeline["programs"]
    size = program["launch"]["compute"]["workgroup_size"][0]
    values = {
        "y_address": place("f", [0.5] * COUNT),
        "x_address": place("f", list(range(COUNT))),
        "cs_code": place("Q", [int(word, 16) for word in program["code"]]),
        "push_a": A,
        "push_count": COUNT,
        "workgroups": [math.ceil(COUNT / size), 1, 1],
    }
    values["cs_uniforms"] = place("I", fill(pipeline, "cs_uniforms", values))
    return bytes(memory.ljust(MEMORY_BYTES, b"\0")), fill(pipeline, "dispatch", values)


def run_on_emulator(target: str, prepare: Prepare) -> bytes:
    """Runs a job with `qpuc replay`, and gives the memory afterwards."""
    base = 0x100000
    memory, cfg = prepare(base)
    whole = {"address": base, "size": MEMORY_BYTES}
    steps = [
        {"map": whole},
        {"write": {**whole, "file": "before.bin", "offset": 0}},
        {"csd": {"cfg": cfg, "coef": [0, 0, 0, 0]}},
        {"read": {**whole, "file": "after.bin"}},
    ]
    job = {"format": "qpuc-job", "version": 1, "target": target, "steps": steps}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "before.bin").write_bytes(memory)
        Path(folder, "job.json").write_text(json.dumps(job))
        subprocess.run(["qpuc", "replay", folder, "-o", folder], check=True)
        return Path(folder, "after.bin").read_bytes()


def run_on_pi(target: str, prepare: Prepare) -> bytes:
    """The same with py-videocore6 or 7.

    Their `Driver.execute` works out the dispatch's words in its own way, so ours go
    to the call beneath it.
    """
    number = {"v3d42": 6, "v3d71": 7}[target]
    videocore = importlib.import_module(f"videocore{number}.driver")
    with videocore.Driver() as driver:
        array = driver.alloc(MEMORY_BYTES, dtype="uint8")
        memory, cfg = prepare(int(array.addresses()[0]))
        array[:] = list(memory)
        with driver.compute_shader_dispatcher() as dispatcher:
            # py-videocore7 has an underscore before these two names.
            drm, handles = (
                getattr(dispatcher, name if number == 6 else f"_{name}")
                for name in ("drm", "bo_handles")
            )
            drm.v3d_submit_csd(
                cfg=cfg,
                coef=(0, 0, 0, 0),
                bo_handles=handles.ctypes.data,
                bo_handle_count=len(handles),
                in_sync=0,
                out_sync=0,
            )
        return bytes(array)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path, help="from `qpuc compile --emit json`")
    parser.add_argument("--on-pi", action="store_true", help="use py-videocore")
    arguments = parser.parse_args()
    pipeline = json.loads(arguments.json.read_text())
    run = run_on_pi if arguments.on_pi else run_on_emulator
    memory = run(pipeline["target"], lambda base: lay_out(pipeline, base))
    y = struct.unpack_from(f"<{COUNT}f", memory)
    if y != tuple(A * x + 0.5 for x in range(COUNT)):
        sys.exit(f"y is wrong: it starts {y[:4]}")
    print(f"y = {y[0]}, {y[1]}, ... {y[-1]}: all {COUNT} are right")


if __name__ == "__main__":
    main()
