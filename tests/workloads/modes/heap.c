/* heap COUNT BYTES: a hundred times a second it leaks so many blocks of that size, and touches and
 * frees ten times as much. It begins at SIGUSR1, and with a third word stops after so many rounds.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "clock.h"

static void *volatile sink;

FRAME static void leak(size_t size)
{
    sink = memset(malloc(size), 1, size); /* NOLINT(clang-analyzer-unix.Malloc) */
}

FRAME static void churn(size_t size)
{
    sink = memset(malloc(size), 1, size);
    free(sink);
    STAY();
}

FRAME static void serve(long count, size_t size)
{
    for (long i = 0; i < count; i++) {
        leak(size);
        churn(10 * size);
    }
    sleep_us(10000);
}

int main(int argc, char **argv)
{
    sigset_t cue;
    sigemptyset(&cue);
    sigaddset(&cue, SIGUSR1);
    sigprocmask(SIG_BLOCK, &cue, NULL);
    puts("ready");
    fflush(stdout);
    sigwait(&cue, &(int){0});
    for (long left = argc > 3 ? strtol(argv[3], NULL, 10) : -1; argc > 2 && left; left--)
        serve(strtol(argv[1], NULL, 10), strtoul(argv[2], NULL, 10));
    puts("done");
    fflush(stdout);
    FOREVER pause();
}
