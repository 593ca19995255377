"""Each act has stacks that are known: python acts.py ACT."""

import asyncio
import gc
import itertools
import sys
import threading
import time

import bridge


def spin(count=20000):
    value = 1
    for _ in range(count):
        value = (value * 31 + 7) % 1000003


def called_back():
    spin()


def extension():
    while True:
        bridge.call(called_back)


def with_gil():
    while True:
        spin()


def without_gil():
    while True:
        bridge.spin()


def threads():
    for _ in range(200):
        threading.Thread(target=threading.Event().wait).start()
    threading.Thread(target=without_gil).start()
    print("all started", flush=True)
    with_gil()


def nap():
    while True:
        time.sleep(0.5)


def naps():
    """A wait begins about every millisecond, and outlasts a look at the stacks."""
    for _ in range(400):
        threading.Thread(target=nap).start()
        time.sleep(0.001)
    print("all started", flush=True)
    nap()


class Größe:
    def __init__(self):
        sum(self.数())

    def 数(self):
        yield spin() or 0


async def task():
    while True:
        Größe()
        await asyncio.sleep(0)


def shapes():
    asyncio.run(task())


def descend(depth):
    return descend(depth - 1) if depth > 1 else with_gil()


def deep(depth):
    sys.setrecursionlimit(10000)
    descend(int(depth))


def even(function):
    function()


def odd(function):
    function()


def churn():
    """Make and free functions of one shape, so that they take each other's addresses.

    Each has its number in its name and its file, and its loop on a line that follows from it.
    """
    for number in itertools.count(1000):
        blank = "\n" * (number % 9)
        source = f"def made_{number}():{blank}\n    for _ in range(30000): pass"
        scope = {}
        exec(compile(source, f"made_{number}.py", "exec"), scope)
        (odd if number % 2 else even)(scope[f"made_{number}"])
        scope.clear()
        gc.collect(0)


print("ready", flush=True)
globals()[sys.argv[1]](*sys.argv[2:])
