#!/usr/bin/env python3
"""Writes a C file that defines NAME and NAME_size for a compiled BPF object."""

import sys
from pathlib import Path


def main(name: str, source: str, target: str) -> None:
    numbers = ",".join(map(str, Path(source).read_bytes()))
    Path(target).write_text(
        f"_Alignas(8) const unsigned char {name}[] = {{{numbers}}};\n"
        f"const unsigned long {name}_size = sizeof {name};\n"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
