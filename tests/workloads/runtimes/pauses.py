"""Adds up its own pauses under 60 frames, as tests/bench/programs/load.c does."""

import mmap
import struct
import sys
from time import perf_counter_ns

SHORTEST_NS, LONGEST_NS = 1000, 200000


def count_pauses(progress):
    unpaused = clock = 0
    while True:
        last = perf_counter_ns()
        for _ in range(200):
            now = perf_counter_ns()
            gap, last = now - last, now
            unpaused += gap if gap < SHORTEST_NS else 0
            clock += gap if gap <= LONGEST_NS else 0
        struct.pack_into("QQ", progress, 0, unpaused, clock)


def descend(depth, progress):
    return descend(depth - 1, progress) if depth else count_pauses(progress)


with open(sys.argv[1], "r+b") as file:
    print("ready", flush=True)
    descend(60, mmap.mmap(file.fileno(), 16))
