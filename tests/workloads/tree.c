/* A tree of tasks, each of which calls getppid a known number of times, faults and spins:
 *
 *   tree         1,000   the main thread
 *   threaded     2,000   a thread of it
 *   forked       4,000   a child
 *   daemonized   8,000   a grandchild in a session of its own, whose parent has gone
 *   execed      16,000   what a child's second thread executes
 *   lingering   32,000   with "linger": a child that begins late, and is still there at the end
 *
 * With "held" or "linger" it says "ready" and awaits SIGUSR1; "linger" says "done", and stays. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "spin.h"

#ifndef STEPS
#define STEPS 40000000
#endif

#ifndef N_PAGES
#define N_PAGES 2000
#endif

static void work(const char *name, int n_calls)
{
    prctl(PR_SET_NAME, name);
    for (int i = 0; i < n_calls; i++)
        syscall(SYS_getppid);
    size_t page = (size_t)getpagesize();
    volatile char *memory =
        mmap(NULL, N_PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, N_PAGES * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < N_PAGES; i++)
        memory[i * page] = 1;
    spin(STEPS);
}

static void *in_thread(void *unused)
{
    work("threaded", 2000);
    return unused;
}

static void *exec_from_thread(void *unused)
{
    execl("/proc/self/exe", "tree", "execed", NULL);
    return unused;
}

static void run_thread(void *(*body)(void *))
{
    pthread_t thread;
    pthread_create(&thread, NULL, body, NULL);
    pthread_join(thread, NULL);
}

static void say(const char *word)
{
    puts(word);
    fflush(stdout);
}

static void await_cue(void)
{
    sigset_t cue;
    sigemptyset(&cue);
    sigaddset(&cue, SIGUSR1);
    sigprocmask(SIG_BLOCK, &cue, NULL);
    say("ready");
    sigwaitinfo(&cue, NULL);
}

static void start_children(void)
{
    if (!fork()) {
        work("forked", 4000);
        _exit(0);
    }
    if (!fork()) {
        setsid();
        if (!fork())
            work("daemonized", 8000);
        _exit(0);
    }
    if (!fork()) {
        run_thread(exec_from_thread);
        _exit(1);
    }
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (!strcmp(mode, "execed")) {
        work("execed", 16000);
        return 0;
    }
    int lingers = !strcmp(mode, "linger");
    if (lingers || !strcmp(mode, "held"))
        await_cue();

    int living[2]; /* reads as ended once every descendant has let go of it */
    if (pipe(living))
        return 1;
    start_children();
    if (lingers && !fork()) {
        sleep(1);
        work("lingering", 32000);
        close(living[1]);
        pause();
    }
    close(living[1]);
    run_thread(in_thread);
    work("tree", 1000);
    if (read(living[0], &(char){0}, 1))
        return 1;
    if (lingers) {
        say("done");
        pause();
    }
    return 0;
}
