"""Language runtimes in images of their own, with the programs of tests/workloads/runtimes."""

import functools
import re
import shutil
import subprocess
import zipfile
from dataclasses import dataclass
from pathlib import Path

from . import ROOT, run

SOURCES = ROOT / "tests/workloads/runtimes"
INSTALLED = ROOT / "build/runtimes"
NOT_ROOT = ["--user", "1000:1000", "--tmpfs", "/tmp:exec"]
LIBRARIES = "c.so.6 m.so.6 dl.so.2 pthread.so.0 rt.so.1 util.so.1 z.so.1 stdc++.so.6 gcc_s.so.1"
UNUSED = ["*.a", "include", "jmods", "src.zip", "share/man", "share/doc", "npm", "test", "tests"]
CC = ["gcc", "-D_GNU_SOURCE", "-O2", "-fomit-frame-pointer"]
TYPESCRIPT = "/usr/share/nodejs/typescript"


@functools.cache
def conda(*packages):
    """Return the folder that has these packages of conda-forge's."""
    prefix = INSTALLED / packages[0].replace("=", "-")
    mark = prefix / "+".join(("has", *packages))
    if not mark.exists():
        assert shutil.which("micromamba"), "these runtimes come from conda-forge: get micromamba"
        shutil.rmtree(prefix, ignore_errors=True)
        run("micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", *packages)
        mark.touch()
    return prefix


@dataclass(frozen=True)
class Runtime:
    name: str
    language: str
    program: str  # within its packages, if it has any
    packages: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()  # of this machine, which its image needs too

    def __str__(self):
        return self.name

    @property
    def path(self):
        return conda(*self.packages) / self.program if self.packages else Path(self.program)


def _python(minor):
    packages = (f"python=3.{minor}", f"python_abi=*=*_cp3{minor}", "flask")
    return Runtime(f"python-3.{minor}", "python", "bin/python3", packages)


def _java(major):
    return Runtime(f"java-{major}", "java", "lib/jvm/bin/java", (f"openjdk={major}",))


def _node(major):
    return Runtime(f"node-{major}", "javascript", "bin/node", (f"nodejs={major}",), (TYPESCRIPT,))


_PYTHON_HOME = str(Path("/usr/bin/python3").resolve()).replace("/bin/", "/lib/")
_JAVA_HOME = "/usr/lib/jvm/java-17-openjdk-amd64"
# Both are stripped. The first is not PIE, and the second has the interpreter in a library.
SYSTEM_PYTHON = Runtime("python-system", "python", "/usr/bin/python3", folders=(_PYTHON_HOME,))
SHARED_PYTHON = Runtime("python-shared", "python", "/usr/bin/embedded", folders=(_PYTHON_HOME,))
PYTHONS = [_python(minor) for minor in range(9, 15)]
JAVAS = [
    _java(11),
    Runtime("java-17", "java", f"{_JAVA_HOME}/bin/java", (), (_JAVA_HOME, "/etc/java-17-openjdk")),
    _java(21),
]
NODES = [_node(20), _node(22)]


def _python_flags(*words):
    return run("/usr/bin/python3-config", *words).split()


class Stage:
    """Makes each image at its first use. All have the programs in /app."""

    def __init__(self, engine, folder):
        self.engine, self.root = engine, folder / "root"
        self.app = self.root / "app"
        self.images = set()
        self.unbuilt = {"python": self._build_for_python, "java": self._build_for_java}
        shutil.copytree(SOURCES, self.app)
        shutil.copy(SOURCES.parent / "spin.h", self.root)
        (self.root / "tmp").mkdir()
        (self.root / "tmp").chmod(0o1777)
        for name in LIBRARIES.split():
            self._copy(Path(run("gcc", f"-print-file-name=lib{name}").strip()))
        self._add_programs("sh")

    def _copy(self, library):
        place = self.root / "lib" / run("gcc", "-print-multiarch").strip()
        place.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, place)

    def _add_programs(self, *programs):
        run(ROOT / "deploy/image-root", self.root, *programs)

    def _build_for_python(self):
        flags = [*CC, *_python_flags("--includes")]
        run(*flags, "-shared", "-fPIC", "bridge.c", "-o", "bridge.abi3.so", cwd=self.app)
        linking = _python_flags("--ldflags", "--embed")
        run(*flags, "embedded.c", "-o", "embedded", *linking, cwd=self.app)
        self._add_programs(self.app / "embedded", "/usr/bin/python3")

    def _build_for_java(self):
        run(JAVAS[0].path.with_name("javac"), *self.app.glob("*.java"))
        run(*CC, "-shared", "-fPIC", "native.c", "-o", "libnative.so", cwd=self.app)
        # Real code for javac to compile: a library within the JDK's sources, as a package apart.
        folder = "java.xml/com/sun/org/apache/bcel/internal/"
        (self.app / "library").mkdir()
        with zipfile.ZipFile(JAVAS[0].path.parents[1] / "lib/src.zip") as sources:
            for name in filter(lambda x: x.startswith(folder) and "-" not in x, sources.namelist()):
                text = sources.read(name).replace(b"com.sun.org.apache.bcel.internal", b"bcel")
                text = re.sub(rb"import jdk\.xml\.internal\.\w+;", b"", text)
                text = text.replace(b"Utils.arraysAppend(input, extraClasses)", b"input")
                text = text.replace(b"SecuritySupport.NEWLINE", b"System.lineSeparator()")
                text = text.replace(b"SecuritySupport.getSystemProperty", b"System.getProperty")
                if name.endswith(".java"):
                    path = self.app / "library" / name.removeprefix(folder)
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(text)

    def image(self, runtime):
        name = f"{runtime.name}:1"
        if name not in self.images:
            self.unbuilt.pop(runtime.language, lambda: None)()
            folders = [*runtime.folders, *([conda(*runtime.packages)] if runtime.packages else [])]
            if not runtime.packages and runtime.language == "jit":
                self._add_programs(runtime.program)
            command = ["tar", "-c", *(f"--exclude={x}" for x in UNUSED), "-C", self.root, "."]
            command += ["-C", "/", *(str(folder)[1:] for folder in folders)]
            with subprocess.Popen(command, stdout=subprocess.PIPE) as tar:
                run("docker", "-H", self.engine.url, "import", "-", name, stdin=tar.stdout)
            self.images.add(name)
        return name

    def start(self, runtime, *words, flags=(), name="app", before=()):
        """Return a container whose program, run as a plain user, has said that it is ready."""
        flags = [*NOT_ROOT, "--workdir", "/app", *flags]
        command = [*before, runtime.path, *words]
        container = self.engine.start(name, *command, flags=flags, image=self.image(runtime))
        container.await_ready()
        return container

    def start_javac(self, java, **options):
        self.image(java)
        files = [path.relative_to(self.app) for path in self.app.glob("library/**/*.java")]
        return self.start(java, "Compile", "-d", "/tmp", *files, **options)
