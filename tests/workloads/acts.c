/* Small programs with a known answer: `acts NAME [ARGUMENT...]`. Those that say "on cue" sleep
 * until SIGUSR1, so that a test can start them before its recording and release them during it. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "spin.h"

static volatile int forever = 1;

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

#define FOR_CPU_SECONDS(seconds)                                                                   \
    for (double until = cpu_seconds() + (seconds); cpu_seconds() < until;)

#define SPINNER(name)                                                                              \
    FRAME static void *name(void *unused)                                                          \
    {                                                                                              \
        while (forever)                                                                            \
            spin(100000);                                                                          \
        return unused;                                                                             \
    }
SPINNER(in_main_thread)
SPINNER(in_second_thread)
SPINNER(in_child)
SPINNER(in_grandchild)
SPINNER(in_late_thread)
SPINNER(in_late_child)
SPINNER(at_the_bottom)

static void await_cue(void)
{
    sigset_t cue;
    sigemptyset(&cue);
    sigaddset(&cue, SIGUSR1);
    sigprocmask(SIG_BLOCK, &cue, NULL);
    puts("ready");
    fflush(stdout);
    sigwaitinfo(&cue, NULL);
}

static void start_thread(void *(*run)(void *), const char *name)
{
    pthread_t thread;
    pthread_create(&thread, NULL, run, NULL);
    pthread_setname_np(thread, name);
}

static void idle(char **arguments)
{
    (void)arguments;
    while (forever)
        pause();
}

/* Two threads, a child and a grandchild. */
static void family(char **arguments)
{
    (void)arguments;
    if (!fork()) {
        int is_child = fork() != 0;
        prctl(PR_SET_NAME, is_child ? "child" : "grandchild");
        (is_child ? in_child : in_grandchild)(NULL);
    }
    start_thread(in_second_thread, "second");
    in_main_thread(NULL);
}

/* On cue: a new thread and a new child. */
static void late_family(char **arguments)
{
    await_cue();
    if (!fork())
        in_late_child(NULL);
    start_thread(in_late_thread, "late");
    idle(arguments);
}

FRAME static void *in_short_thread(void *unused)
{
    FOR_CPU_SECONDS(0.0005)
    spin(20000);
    return unused;
}

/* All its work is done in threads that live 0.5 ms. */
static void short_threads(char **arguments)
{
    (void)arguments;
    while (forever) {
        pthread_t thread;
        pthread_create(&thread, NULL, in_short_thread, NULL);
        pthread_join(thread, NULL);
    }
}

FRAME static void before_exec(void)
{
    FOR_CPU_SECONDS(0.5)
    spin(1000000);
}

/* On cue: a child works for 0.5 s, and then becomes the given command. */
static void fork_then_exec(char **arguments)
{
    await_cue();
    if (!fork()) {
        before_exec();
        execv(arguments[0], arguments);
    }
    idle(arguments);
}

/* On cue: loads each library in turn, works in it for 0.5 s and unloads it. Then it exits. */
static void load_in_turn(char **arguments)
{
    await_cue();
    for (; *arguments; arguments++) {
        void *library = dlopen(*arguments, RTLD_NOW);
        void (*run)(void) = dlsym(library, "plugin_run");
        FOR_CPU_SECONDS(0.5)
        run();
        dlclose(library);
    }
}

static void (*volatile plugin)(void);
static pthread_barrier_t turn;

static void *run_plugins(void *unused)
{
    while (pthread_barrier_wait(&turn), plugin) {
        FOR_CPU_SECONDS(0.5)
        plugin();
        pthread_barrier_wait(&turn);
    }
    return unused;
}

/* The same, with the work done by a second thread. */
static void load_for_sibling(char **arguments)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    pthread_barrier_init(&turn, NULL, 2);
    start_thread(run_plugins, "second");
    await_cue();
    for (; *arguments; arguments++) {
        void *library = dlopen(*arguments, RTLD_NOW);
        plugin = dlsym(library, "plugin_run");
        pthread_barrier_wait(&turn);
        pthread_barrier_wait(&turn);
        dlclose(library);
    }
}

static void lose_leader(char **arguments)
{
    (void)arguments;
    start_thread(in_second_thread, "second");
    syscall(SYS_exit, 0);
}

FRAME static void in_brief_process(char **arguments)
{
    (void)arguments;
    FOR_CPU_SECONDS(0.02)
    spin(500000);
}

/* Works for 20 ms, runs the given command, and exits as that does. */
static void harness(char **arguments)
{
    in_brief_process(arguments);
    if (!fork())
        _exit(execv(arguments[0], arguments));
    int status = 0;
    wait(&status);
    exit(WEXITSTATUS(status));
}

/* Copies its input to its output, and says where it is. */
static void echo(char **arguments)
{
    (void)arguments;
    char chunk[4096];
    fprintf(stderr, "in %s\n", getcwd(chunk, sizeof chunk));
    for (size_t n; (n = fread(chunk, 1, sizeof chunk, stdin));)
        fwrite(chunk, 1, n, stdout);
}

FRAME static void in_start_up(void)
{
    struct timespec start;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &start);
    do {
        spin(100000);
        clock_gettime(CLOCK_MONOTONIC, &now);
    } while ((now.tv_sec - start.tv_sec) * 1000 + (now.tv_nsec - start.tv_nsec) / 1000000 < 500);
}

/* One function has its first half second, and another the rest. */
static void start_up(char **arguments)
{
    (void)arguments;
    in_start_up();
    in_main_thread(NULL);
}

/* Works for its first 20 ms only. */
static void flash(char **arguments)
{
    in_brief_process(arguments);
    puts("ready");
    fflush(stdout);
    idle(arguments);
}

/* Runs the given command again and again. */
static void repeat(char **arguments)
{
    while (forever) {
        if (!fork())
            _exit(execv(arguments[0], arguments));
        wait(NULL);
    }
}

// NOLINTNEXTLINE(misc-no-recursion): a deep stack is the point
FRAME static void descend(long depth)
{
    volatile char locals[200];
    memset((char *)locals, 0, sizeof locals);
    if (depth > 1)
        descend(depth - 1);
    else
        at_the_bottom(NULL);
    locals[0]++;
}

static void deep(char **arguments)
{
    descend(strtol(arguments[0], NULL, 10));
}

FRAME static void in_handler(int number)
{
    (void)number;
    at_the_bottom(NULL);
    STAY();
}

static void in_signal(char **arguments)
{
    (void)arguments;
    signal(SIGALRM, in_handler);
    ualarm(10000, 0);
    in_main_thread(NULL);
    STAY();
}

FRAME static void read_zeros(char **arguments)
{
    (void)arguments;
    static char buffer[1 << 16];
    int fd = open("/dev/zero", O_RDONLY);
    while (read(fd, buffer, sizeof buffer) > 0)
        continue;
}

FRAME static void read_clock(char **arguments)
{
    (void)arguments;
    for (struct timespec now; forever;)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

FRAME static void touch_pages(char *memory, long n_pages)
{
    for (long i = 0; i < n_pages; i++)
        memory[i * 4096] = 1;
}

/* On cue: takes a fault on each of so many pages, and exits. */
static void fault(char **arguments)
{
    long n_pages = strtol(arguments[0], NULL, 10);
    size_t size = (size_t)n_pages * 4096;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, size, MADV_NOHUGEPAGE);
    await_cue();
    touch_pages(memory, n_pages);
}

/* Takes a name that would harm a page, a terminal or a table, and is not UTF-8. */
static void take_odd_name(char **arguments)
{
    (void)arguments;
    prctl(PR_SET_NAME, "</script>;\x1b`|\xff\n");
    in_main_thread(NULL);
}

/* Deletes its own program, or shuts itself in an empty folder. */
static void hide(char **arguments)
{
    if (unlink(arguments[0]) == 0 || chroot(arguments[0]) == 0)
        in_main_thread(NULL);
}

static void many_threads(char **arguments)
{
    for (long i = strtol(arguments[0], NULL, 10); i > 0; i--)
        start_thread((void *(*)(void *))(void *)idle, "idle");
    puts("ready");
    fflush(stdout);
    in_main_thread(NULL);
}

/* Maps its own first page as code so many times, and then works in a library. */
static void many_mappings(char **arguments)
{
    int fd = open("/proc/self/exe", O_RDONLY);
    for (long i = strtol(arguments[0], NULL, 10); i > 0; i--)
        if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) == MAP_FAILED)
            exit(1);
    void (*run)(void) = dlsym(dlopen(arguments[1], RTLD_NOW), "plugin_run");
    puts("ready");
    fflush(stdout);
    while (forever)
        run();
}

/* Loads all the libraries, and works in each in turn without end. */
static void many_libraries(char **arguments)
{
    for (char **next = arguments; forever; next = next[1] ? next + 1 : arguments) {
        void (*run)(void) = dlsym(dlopen(*next, RTLD_NOW), "plugin_run");
        run();
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(char **arguments);
    } acts[] = {
        {"brief", in_brief_process},
        {"clock", read_clock},
        {"deep", deep},
        {"dlopen", load_in_turn},
        {"dlopen-for-sibling", load_for_sibling},
        {"leaderless", lose_leader},
        {"echo", echo},
        {"harness", harness},
        {"start-up", start_up},
        {"family", family},
        {"fault", fault},
        {"flash", flash},
        {"fork-exec", fork_then_exec},
        {"hide", hide},
        {"idle", idle},
        {"late-family", late_family},
        {"many-libraries", many_libraries},
        {"many-mappings", many_mappings},
        {"many-threads", many_threads},
        {"odd-name", take_odd_name},
        {"repeat", repeat},
        {"short-threads", short_threads},
        {"signal", in_signal},
        {"zeros", read_zeros},
    };
    for (size_t i = 0; argc > 1 && i < sizeof acts / sizeof *acts; i++) {
        if (strcmp(argv[1], acts[i].name) == 0) {
            acts[i].run(argv + 2);
            return 0;
        }
    }
    return 2;
}
