"""Spends 75% of its time in hot and 25% in cold, under main, serve and handle."""

import os
import sys
import time


def hot(count):
    value = 1
    for _ in range(count):
        value = (value * 31 + 7) % 1000003  # hot line
    return value


def cold(count):
    value = 1
    for _ in range(count):
        value = (value * 31 + 7) % 1000003  # cold line
    return value


def handle(count):
    hot(3 * count)  # calls hot
    cold(count)  # calls cold


def serve(seconds):
    end = time.process_time() + seconds
    count = 2000
    while time.process_time() < end:
        count = 2000 + count * 7 % 1009
        handle(count)


def main(seconds=1e9, workers=0):
    print("ready", flush=True)
    if not workers:
        serve(seconds)
    while workers:
        for _ in range(int(workers)):
            if not os.fork():
                serve(seconds)
                os._exit(0)
        for _ in range(int(workers)):
            os.wait()


main(*map(float, sys.argv[1:]))
