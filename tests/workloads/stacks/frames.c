/* frames.c: acts whose call chains are known, each under main, outer and inner. The first argument
 * names one. It prints a line once it is about to begin, and runs until it is killed. */
#include <alloca.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "chain.h"

enum {
    STEPS = 100000,
    BUFFER_BYTES = 4096,
};

static char **arguments;
/* Keeps the compiler from seeing that the loops are endless. */
static volatile int running = 1;
static volatile long sink;

static long number_argument(int index)
{
    return strtol(arguments[index], NULL, 0);
}

FRAME static void hot(void)
{
    while (running)
        work(STEPS);
}

static void begin(void)
{
    if (write(STDOUT_FILENO, "\n", 1) != 1)
        _exit(1);
}

/* ---- Frames of unusual shapes ---- */

FRAME static void plain(void)
{
    hot();
    STAY();
}

/* Nearly all prologue and epilogue. */
FRAME static long brief(long a, long b)
{
    volatile long local = a;
    __builtin_unwind_init();
    return local + b;
}

FRAME static void prologues(void)
{
    while (running)
        sink = brief(sink, 1);
}

FRAME static void sized(long n_bytes)
{
    __asm__ volatile("" : : "r"(alloca((size_t)n_bytes)) : "memory");
    work(20);
    sink = brief(sink, 1);
}

FRAME static void allocas(void)
{
    while (running)
        sized(16 + (sink & 0xff));
}

/* With both, gcc finds the CFA by an expression. */
FRAME static void aligned(long n_bytes)
{
    char wide[64] __attribute__((aligned(64)));
    __asm__ volatile("" : : "r"(wide), "r"(alloca((size_t)n_bytes)) : "memory");
    work(20);
    sink = brief(sink, 1);
}

FRAME static void realigned(void)
{
    while (running)
        aligned(16 + (sink & 0xff));
}

FRAME __attribute__((noreturn)) static void for_good(void)
{
    hot();
    abort();
}

/* Its return address is the first byte of the function after it. */
FRAME static void last_call(void)
{
    for_good();
}

FRAME static void descend(long depth, long n_bytes) /* NOLINT(misc-no-recursion) */
{
    memset(alloca((size_t)n_bytes), 1, (size_t)n_bytes * (size_t)running);
    if (depth > 1)
        descend(depth - 1, n_bytes);
    else
        hot();
    STAY();
}

FRAME static void deep(void)
{
    descend(number_argument(2), number_argument(3));
    STAY();
}

FRAME static void untouched(void)
{
    char array[256 << 10];
    __asm__ volatile("" : : "r"(array) : "memory");
    hot();
    STAY();
}

/* ---- Inside the C library ---- */

FRAME static int compare(const void *left, const void *right)
{
    work(10);
    return *(const int *)left - *(const int *)right;
}

FRAME static void sorting(void)
{
    static int numbers[BUFFER_BYTES];
    while (running) {
        for (unsigned i = 0; i < BUFFER_BYTES; i++)
            numbers[i] = (int)(i * 2654435761U >> 16);
        qsort(numbers, BUFFER_BYTES, sizeof *numbers, compare);
    }
}

FRAME static void library(void)
{
    static char text[BUFFER_BYTES];
    for (unsigned i = 0; running; i++) {
        snprintf(text, sizeof text, "%f %u %*s %x", i / 7.0, i, (int)(i % 500), "pad", i);
        char *copy = strdup(text);
        sink = (long)strtod(copy, NULL);
        sink = memcmp(copy, text, strlen(text)) == 0 && strstr(copy, "pad 1");
        free(copy);
    }
}

/* A large share of this is the PLT stub. */
FRAME static void stubs(void)
{
    static const char *volatile empty = "";
    while (running)
        sink = (long)strlen(empty);
}

FRAME static void clocks(void)
{
    for (struct timespec now; running;)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

FRAME static void system_calls(void)
{
    while (running)
        sink = getppid();
}

FRAME static void *contend(void *mutex)
{
    while (running) {
        pthread_mutex_lock(mutex);
        pthread_mutex_unlock(mutex);
    }
    return NULL;
}

FRAME static void threads(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_t both[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&both[i], NULL, contend, &mutex);
    pthread_join(both[0], NULL);
    STAY();
}

FRAME static void farewell(void)
{
    hot();
    STAY();
}

FRAME static void exiting(void)
{
    atexit(farewell);
    exit(0);
}

FRAME __attribute__((constructor)) static void early(void)
{
    if (getenv("SPIN_EARLY")) {
        begin();
        hot();
    }
    STAY();
}

/* ---- Signals ---- */

FRAME static void handler(__attribute__((unused)) int number)
{
    hot();
    STAY();
}

FRAME static void interrupted(void)
{
    while (running)
        work(STEPS);
}

static void expect_alarm(int flags)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
    ualarm(2000, 0);
}

FRAME static void signals(void)
{
    expect_alarm((int)number_argument(2));
    interrupted();
    STAY();
}

FRAME static void other_stack(void)
{
    static char stack[64 << 10];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    expect_alarm(SA_ONSTACK);
    interrupted();
    STAY();
}

/* ---- Coroutines, which musl lacks ---- */

#ifdef __GLIBC__
static ucontext_t scheduler;

FRAME static void resumed(ucontext_t *own, long depth) /* NOLINT(misc-no-recursion) */
{
    memset(alloca(1024), 1, 1024 * (size_t)running);
    if (depth > 1)
        resumed(own, depth - 1);
    while (running) {
        work(10L * STEPS);
        swapcontext(own, &scheduler);
    }
}

static ucontext_t contexts[8];

FRAME static void coroutine(int index)
{
    resumed(&contexts[index], number_argument(2));
    STAY();
}

/* Their stacks lie side by side on the heap, with nothing to mark where one ends. */
FRAME static void *schedule(void *unused)
{
    const int count = sizeof contexts / sizeof *contexts;
    size_t n_bytes = (size_t)number_argument(2) * 1200 + (16 << 10);
    for (int i = 0; i < count; i++) {
        getcontext(&contexts[i]);
        contexts[i].uc_stack = (stack_t){.ss_sp = malloc(n_bytes), .ss_size = n_bytes};
        makecontext(&contexts[i], (void (*)(void))coroutine, 1, i);
    }
    for (int i = 0; running; i = (i + 1) % count)
        swapcontext(&scheduler, &contexts[i]);
    return unused;
}

/* Takes their depth, and then any word to run them on a second thread. */
FRAME static void coroutines(void)
{
    pthread_t thread;
    if (arguments[3] && !pthread_create(&thread, NULL, schedule, NULL))
        pthread_join(thread, NULL);
    schedule(NULL);
    STAY();
}
#endif

/* ---- Code from inside another file ---- */

/* Takes the file, and the offset in it of a function like those of relay.c. */
FRAME static void embedded(void)
{
    long offset = number_argument(3);
    long inside = offset % sysconf(_SC_PAGESIZE);
    char *code = mmap(NULL, (size_t)inside + BUFFER_BYTES, PROT_READ | PROT_EXEC, MAP_PRIVATE,
                      open(arguments[2], O_RDONLY), offset - inside);
    if (code != MAP_FAILED)
        ((void (*)(void (*)(void)))(code + inside))(hot);
    STAY();
}

#define ACT(name) #name, name

static const struct {
    const char *name;
    void (*run)(void);
} acts[] = {
    {ACT(plain)},       {ACT(prologues)},    {ACT(allocas)}, {ACT(realigned)}, {ACT(last_call)},
    {ACT(deep)},        {ACT(untouched)},    {ACT(sorting)}, {ACT(library)},   {ACT(stubs)},
    {ACT(clocks)},      {ACT(system_calls)}, {ACT(threads)}, {ACT(exiting)},   {ACT(signals)},
    {ACT(other_stack)}, {ACT(embedded)},
#ifdef __GLIBC__
    {ACT(coroutines)},
#endif
};

FRAME static void inner(void (*act)(void))
{
    act();
    STAY();
}

FRAME static void outer(void (*act)(void))
{
    begin();
    inner(act);
    STAY();
}

/* The kernel's copy of a stack ends at the first page that has never been touched. */
FRAME static void touch_stack(void)
{
    char pages[64 << 10];
    memset(pages, 1, sizeof pages);
    __asm__ volatile("" : : "r"(pages) : "memory");
}

int main(int argc, char **argv)
{
    arguments = argv;
    touch_stack();
    for (size_t i = 0; argc > 1 && i < sizeof acts / sizeof *acts; i++)
        if (strcmp(argv[1], acts[i].name) == 0)
            outer(acts[i].run);
    return 2;
}
