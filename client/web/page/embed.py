#!/usr/bin/env python3
"""Write a C file that defines each input file as a string: embed.py OUTPUT INPUT..."""

import sys
from pathlib import Path


def definition(source: Path) -> str:
    """Return the definition of asset_NAME_EXTENSION."""
    name = source.name.replace(".", "_")
    numbers = ",".join(str(byte - 256 * (byte > 127)) for byte in source.read_bytes())
    return f"const char asset_{name}[] = {{{numbers},0}};\n"


def main(output: str, *inputs: str) -> None:
    """Define every input in the output."""
    definitions = "".join(definition(Path(name)) for name in inputs)
    Path(output).write_text('#include "web/assets.h"\n' + definitions, encoding="ascii")


if __name__ == "__main__":
    main(*sys.argv[1:])
