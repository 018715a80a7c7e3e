"""Follows guides as a reader would, each from an empty folder.

A fenced block whose first line has a file's name after its language is saved as that
file. In a `console` block, each `$ ` line is run, and must print the lines below it,
where "..." stands for anything.
"""

import doctest
import re
import subprocess
import sys
import tempfile
from pathlib import Path

BLOCK = re.compile(r"^```(\w+) ?(\S*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


def follow(guide: Path, folder: Path) -> int:
    """Gives the number of commands that were run."""
    commands = 0
    for language, name, body in BLOCK.findall(guide.read_text()):
        if name:
            (folder / name).write_text(body)
        for command, wanted in COMMAND.findall(body) if language == "console" else []:
            shell = ["bash", "-euo", "pipefail", "-c", command]
            printed = subprocess.check_output(shell, cwd=folder, text=True)
            flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
            if not doctest.OutputChecker().check_output(wanted, printed, flags):
                sys.exit(f"{guide}: `{command}` printed\n{printed}and not\n{wanted}")
            commands += 1
    return commands


def main() -> None:
    for guide in map(Path, sys.argv[1:]):
        with tempfile.TemporaryDirectory() as folder:
            commands = follow(guide, Path(folder))
        if commands == 0:
            sys.exit(f"{guide} has no commands")
        print(f"{guide}: {commands} commands did as it says")


if __name__ == "__main__":
    main()
