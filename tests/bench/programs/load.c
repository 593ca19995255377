/* The benchmark's targets: `load PROGRESS_FILE ACT [ARGUMENT...]`. Each runs until it is killed. */
#include <malloc.h>
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>

#include "../../workloads/spin.h"
#include "progress.h"

enum {
    SHORTEST_PAUSE_NS = 300,
    LONGEST_PAUSE_NS = 200000,
    LARGE_FRAME_BYTES = 256 * 1024
};

static volatile int forever = 1;
static struct progress *progress;
static double ticks_per_ns;

static inline __attribute__((always_inline)) uint64_t ticks(void)
{
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    uint64_t value = 0;
    __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(value));
    return value;
#endif
}

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void calibrate(void)
{
    double start_ns = now_ns();
    uint64_t start = ticks();
    usleep(20000);
    ticks_per_ns = (double)(ticks() - start) / (now_ns() - start_ns);
}

/* Its work is the time in which nothing interrupted it. A longer gap than any interrupt is another
 * task's turn or the hypervisor's, which would drown the rest, and so is left off the clock. */
FRAME static void count_pauses(void)
{
    uint64_t shortest = (uint64_t)(SHORTEST_PAUSE_NS * ticks_per_ns);
    uint64_t longest = (uint64_t)(LONGEST_PAUSE_NS * ticks_per_ns);
    uint64_t unpaused = 0;
    uint64_t clock = 0;
    for (uint64_t last = ticks(); forever;) {
        for (int i = 0; i < 64; i++) {
            uint64_t gap = ticks() - last;
            last += gap;
            unpaused += gap < shortest ? gap : 0;
            clock += gap <= longest ? gap : 0;
        }
        progress->work = unpaused;
        progress->clock = clock;
    }
}

// NOLINTNEXTLINE(misc-no-recursion): a deep stack is the point
FRAME static void descend(long depth)
{
    volatile char locals[48];
    locals[0] = 0;
    if (depth > 1)
        descend(depth - 1);
    else
        count_pauses();
    locals[0]++;
}

static void deep(char **arguments)
{
    calibrate();
    descend(strtol(arguments[0], NULL, 10));
}

FRAME static void in_large_frame(int is_touched)
{
    volatile char locals[LARGE_FRAME_BYTES];
    locals[0] = 0;
    for (size_t i = 0; is_touched && i < sizeof locals; i++)
        locals[i] = 1;
    count_pauses();
    locals[0]++;
}

static void large_frame(char **arguments)
{
    calibrate();
    in_large_frame(strcmp(arguments[0], "touched") == 0);
}

FRAME static void *work(void *unused)
{
    while (forever) {
        spin(20000);
        progress_step(progress);
    }
    return unused;
}

static void threads(char **arguments)
{
    pthread_t thread;
    for (long n = strtol(arguments[0], NULL, 10); n > 1; n--)
        pthread_create(&thread, NULL, work, NULL);
    work(NULL);
}

static void processes(char **arguments)
{
    long n = strtol(arguments[0], NULL, 10);
    while (n > 1 && fork() > 0)
        n--;
    work(NULL);
}

/* Runs one program after another, each of which works for about 2 ms. */
static void spawn(char **arguments)
{
    (void)arguments;
    while (forever) {
        if (!fork())
            _exit(execl("/usr/bin/load", "load", NULL));
        int status = 0;
        if (wait(&status) < 0 || status != 0)
            exit(1);
        progress_step(progress);
    }
}

/* `ping THERE BACK` and `pong THERE BACK` pass a byte through two FIFOs. */
static void ping(char **arguments)
{
    int there = open(arguments[0], O_RDWR);
    int back = open(arguments[1], O_RDWR);
    for (char byte = 0; write(there, &byte, 1) == 1 && read(back, &byte, 1) == 1;)
        progress->work++;
}

static void pong(char **arguments)
{
    int there = open(arguments[0], O_RDWR);
    int back = open(arguments[1], O_RDWR);
    for (char byte = 0; read(there, &byte, 1) == 1 && write(back, &byte, 1) == 1;)
        continue;
}

/* Allocates, touches and frees a block in rounds of about 100 us, which is under the probes' limit.
 * The block is given back to the kernel each time. */
FRAME static void use_block(void)
{
    static char *volatile block;
    block = malloc(LARGE_FRAME_BYTES);
    block[LARGE_FRAME_BYTES / 2] = 1;
    free(block);
    spin(200000);
}

static void allocate(char **arguments)
{
    (void)arguments;
    mallopt(M_MMAP_THRESHOLD, LARGE_FRAME_BYTES / 2);
    while (forever) {
        use_block();
        progress_step(progress);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(char **arguments);
    } acts[] = {
        {"deep", deep},       {"large-frame", large_frame}, {"ping", ping},
        {"pong", pong},       {"processes", processes},     {"spawn", spawn},
        {"threads", threads}, {"allocate", allocate},
    };
    if (argc == 1) {
        spin(2000000);
        return 0;
    }
    progress = progress_open(argv[1]);
    for (size_t i = 0; argc > 2 && i < sizeof acts / sizeof *acts; i++) {
        if (strcmp(argv[2], acts[i].name) == 0)
            acts[i].run(argv + 3);
    }
    return 2;
}
