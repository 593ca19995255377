/* Waits in the way that its argument names, for ever. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "clock.h"

enum {
    PORT = 5432,
    TENTH_US = 10000,
    BLOCK_BYTES = 1 << 16,
};

static pthread_mutex_t orders_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t stock_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t both_hold;
static sem_t go_on;
static int connection[2];

FRAME static void *await_work(void *unused)
{
    pthread_mutex_lock(&queue_lock);
    FOREVER pthread_cond_wait(&has_work, &queue_lock);
    return unused;
}

/* ---- Of each 100 ms: 10 computing, 20 asleep, 30 on a mutex and 40 on a socket ---- */

static long round_us; /* when this round began */

static void sleep_until_tenth(long tenth)
{
    long end_us = round_us + tenth * TENTH_US;
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
                    &(struct timespec){end_us / 1000000, end_us % 1000000 * 1000}, NULL);
}

FRAME static void *help(void *unused)
{
    FOREVER
    {
        sem_wait(&go_on);
        pthread_mutex_lock(&orders_lock);
        sleep_until_tenth(6);
        pthread_mutex_unlock(&orders_lock);
        sleep_until_tenth(10);
        (void)!write(connection[1], "", 1);
    }
    return unused;
}

FRAME static void compute(void)
{
    compute_us(TENTH_US);
}

FRAME static void rest(void)
{
    sleep_until_tenth(3);
    STAY();
}

FRAME static void take_order(void)
{
    pthread_mutex_lock(&orders_lock);
    pthread_mutex_unlock(&orders_lock);
    STAY();
}

FRAME static void query(void)
{
    (void)!read(connection[0], &(char){0}, 1);
    STAY();
}

static void connect_to_self(void)
{
    struct sockaddr_in address = {AF_INET, htons(PORT), {htonl(INADDR_LOOPBACK)}, {0}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    connection[0] = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 1) ||
        connect(connection[0], (struct sockaddr *)&address, sizeof address))
        _exit(1);
    connection[1] = accept(listener, NULL, NULL);
}

FRAME static void shares(void)
{
    connect_to_self();
    sem_init(&go_on, 0, 0);
    start_threads("helper", help, 1);
    start_threads("idler", await_work, 1);
    FOREVER
    {
        round_us = now_us(CLOCK_MONOTONIC);
        sem_post(&go_on);
        compute();
        rest();
        take_order();
        query();
    }
}

/* ---- Locks ---- */

FRAME static void *ship(void *unused)
{
    pthread_mutex_lock(&orders_lock);
    pthread_barrier_wait(&both_hold);
    pthread_mutex_lock(&stock_lock);
    return unused;
}

FRAME static void *restock(void *unused)
{
    pthread_mutex_lock(&stock_lock);
    pthread_barrier_wait(&both_hold);
    pthread_mutex_lock(&orders_lock);
    return unused;
}

FRAME static void deadlock(void)
{
    pthread_barrier_init(&both_hold, NULL, 2);
    start_threads("idler", await_work, 30);
    start_threads("shipper", ship, 1);
    start_threads("stocker", restock, 1);
}

FRAME static void update_stock(void)
{
    pthread_mutex_lock(&stock_lock);
    compute_us(500);
    pthread_mutex_unlock(&stock_lock);
    STAY();
}

FRAME static void *sell(void *unused)
{
    FOREVER
    {
        update_stock();
        take_order();
        sleep_us(50);
    }
    return unused;
}

FRAME static void contend(void)
{
    start_threads("idler", await_work, 8);
    start_threads("seller", sell, 4);
}

/* ---- Hundreds of thousands of switches a second, and one long sleep in every 50 ms ---- */

static int pipes[2][2];

FRAME static void *answer(void *unused)
{
    for (char byte; read(pipes[0][0], &byte, 1) > 0;)
        (void)!write(pipes[1][1], &byte, 1);
    return unused;
}

FRAME static void ask(void)
{
    char byte = 0;
    (void)!write(pipes[0][1], &byte, 1);
    (void)!read(pipes[1][0], &byte, 1);
    STAY();
}

FRAME static void storm(void)
{
    if (pipe(pipes[0]) || pipe(pipes[1]))
        _exit(1);
    start_threads("answerer", answer, 1);
    FOREVER
    {
        for (round_us = now_us(CLOCK_MONOTONIC);
             now_us(CLOCK_MONOTONIC) < round_us + 4L * TENTH_US;)
            ask();
        sleep_us(TENTH_US);
    }
}

/* ---- Others ---- */

FRAME static void crunch(void)
{
    FOREVER spin(1000000);
}

FRAME static void *watch_nothing(void *unused)
{
    FOREVER poll(NULL, 0, -1);
    return unused;
}

FRAME static void write_through(void)
{
    static char block[BLOCK_BYTES];
    int fd = open("/data/file", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    start_threads("poller", watch_nothing, 1);
    while (pwrite(fd, block, sizeof block, 0) > 0)
        fsync(fd);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } acts[] = {{"shares", shares}, {"deadlock", deadlock}, {"contend", contend},
                {"storm", storm},   {"busy", crunch},       {"disk", write_through}};
    puts("ready");
    fflush(stdout);
    for (size_t i = 0; argc > 1 && i < sizeof acts / sizeof *acts; i++)
        if (strcmp(argv[1], acts[i].name) == 0)
            acts[i].run();
    FOREVER pause();
}
