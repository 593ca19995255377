/* Spends 75% and 25% of its time in two functions, under main, outer and inner.
 * -DHOT=name renames the first. With an argument, it exits with code 7 after so many seconds. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "spin.h"

#ifndef HOT
#define HOT three_quarters
#endif

FRAME static void HOT(long steps)
{
    spin(3 * steps);
}

FRAME static void one_quarter(long steps)
{
    spin(steps);
}

FRAME static void inner(void)
{
    /* Turns of one length could fall into step with the sampling timer. */
    static unsigned state;
    state = state * 1664525 + 1013904223;
    long steps = 30000 + (state >> 16);
    HOT(steps);
    one_quarter(steps);
    STAY();
}

FRAME static void outer(void)
{
    for (volatile int forever = 1; forever;)
        inner();
}

static void leave(int number)
{
    (void)number;
    _exit(7);
}

int main(int argc, char **argv)
{
    signal(SIGALRM, leave);
    alarm(argc > 1 ? (unsigned)strtol(argv[1], NULL, 10) : 0);
    outer();
    STAY();
    return 0;
}
