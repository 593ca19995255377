#!/usr/bin/env python3
"""Join a page's files into C strings: embed.py OUTPUT NAME INPUT...

For each kind of input it defines asset_NAME_css, asset_NAME_html or asset_NAME_js, and with
"_hash" added, its SHA-256 in base 64 for a content security policy. The scripts are modules, which
become one script. They may use `import { a, b } from "./file.js";` and `export` before a
declaration, with no cycles, and no two may export the same name.
"""

import base64
import hashlib
import re
import sys
from graphlib import TopologicalSorter
from pathlib import Path

IMPORT = re.compile(r'^import \{[^}]*\} from "([^"]+)";\n', re.MULTILINE)
EXPORT = re.compile(r"^export ((?:async )?(?:function\*?|class|const) (\w+))", re.MULTILINE)
COMMENT = re.compile(r"^ *(?://.*|/\*(?:[^*]|\*(?!/))*\*/)\n", re.MULTILINE)


def compact(text: str) -> str:
    """Return the text without indentation, empty lines, or comments that fill their lines."""
    lines = (line.strip() for line in COMMENT.sub("", text).splitlines())
    return "".join(f"{line}\n" for line in lines if line)


def scoped(module: str) -> str:
    """Return a module as a statement that declares only what it exports."""
    names = ",".join(name for _, name in EXPORT.findall(module))
    body = compact(EXPORT.sub(r"\1", IMPORT.sub("", module)))
    return f"const{{{names}}}=(()=>{{\n{body}return{{{names}}}}})();\n"


def joined(modules: dict[Path, str]) -> str:
    """Return one script, in which each module follows those that it imports."""
    needs = {
        path: [(path.parent / name).resolve() for name in IMPORT.findall(text)]
        for path, text in modules.items()
    }
    script = "".join(scoped(modules[path]) for path in TopologicalSorter(needs).static_order())
    if re.search(r"</script|<!--", script, re.IGNORECASE):
        sys.exit("embed.py: a script holds text that would end its element")
    return script


def definition(name: str, text: str) -> str:
    """Return the C definition of a string."""
    numbers = ",".join(str(byte - 256 * (byte > 127)) for byte in text.encode())
    return f"const char {name}[] = {{{numbers},0}};\n"


def main(output: str, name: str, *inputs: str) -> None:
    """Write the definitions."""
    kinds: dict[str, dict[Path, str]] = {}
    for path in map(Path, inputs):
        kinds.setdefault(path.suffix[1:], {})[path.resolve()] = path.read_text(encoding="utf-8")
    assets = {
        kind: joined(files) if kind == "js" else compact("".join(files.values()))
        for kind, files in kinds.items()
    }
    for kind in kinds:
        digest = hashlib.sha256(assets[kind].encode()).digest()
        assets[f"{kind}_hash"] = base64.b64encode(digest).decode()
    definitions = (definition(f"asset_{name}_{kind}", text) for kind, text in assets.items())
    Path(output).write_text("".join(definitions), encoding="ascii")


if __name__ == "__main__":
    main(*sys.argv[1:])
