/* Runs for ever, held back by the one thing that its argument names. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

enum {
    N_THREADS = 8,
    PAGE_BYTES = 4096,
    REGION_BYTES = 8 << 20,
};

static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};

static void run_threads(void *(*body)(void *), long count)
{
    pthread_t thread;
    for (long i = 0; i < count; i++)
        pthread_create(&thread, NULL, body, &locks[i % 2]);
}

FRAME static void compute(void)
{
    spin(5000000);
}

static void *keep_computing(void *unused)
{
    for (volatile int forever = 1; forever;)
        compute();
    return unused;
}

FRAME static void *take_turns(void *unused)
{
    for (volatile int forever = 1; forever;) {
        pthread_mutex_lock(locks);
        spin(100000);
        pthread_mutex_unlock(locks);
        spin(2000);
    }
    return unused;
}

static void *await_work(void *unused)
{
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(locks);
    for (volatile int forever = 1; forever;)
        pthread_cond_wait(&never, locks);
    return unused;
}

static void *take_both(void *first)
{
    pthread_mutex_lock(first);
    usleep(100000);
    pthread_mutex_lock(first == locks ? locks + 1 : locks);
    return NULL;
}

FRAME static void touch_fresh_pages(void)
{
    volatile char *memory =
        mmap(NULL, REGION_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, REGION_BYTES, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < REGION_BYTES; at += PAGE_BYTES)
        memory[at] = 1;
    munmap((void *)memory, REGION_BYTES);
    STAY();
}

FRAME static void *write_through(void *unused)
{
    static char block[256 << 10] __attribute__((aligned(PAGE_BYTES)));
    int fd = open("/data/journal", O_WRONLY | O_CREAT | O_DIRECT | O_SYNC, 0600);
    while (pwrite(fd, block, sizeof block, 0) > 0)
        continue;
    perror("/data/journal");
    return unused;
}

int main(int argc, char **argv)
{
    const char *by = argc > 1 ? argv[1] : "";
    if (!strcmp(by, "cpu")) { /* beside a pool that has nothing to do */
        run_threads(await_work, N_THREADS);
        run_threads(keep_computing, 1);
    } else if (!strcmp(by, "crowd")) {
        run_threads(keep_computing, N_THREADS);
    } else if (!strcmp(by, "lock")) {
        run_threads(take_turns, N_THREADS);
    } else if (!strcmp(by, "deadlock")) {
        run_threads(take_both, 2);
    } else if (!strcmp(by, "idle")) {
        run_threads(await_work, N_THREADS);
    } else if (!strcmp(by, "disk")) { /* one alone would hardly wait for a fast disk */
        run_threads(write_through, N_THREADS);
    }
    for (int computes = !strcmp(by, "both"); computes || !strcmp(by, "faults");) {
        touch_fresh_pages();
        if (computes)
            compute();
    }
    pause();
    return 0;
}
