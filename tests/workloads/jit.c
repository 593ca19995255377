/* jit.c: generates a loop, runs it, and describes it as a JIT would: jit map|dump ACT [memfd].
 * The thread's name is always that of the code which it runs, and so is the right answer. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "spin.h"

#define MAP_PATH "/tmp/perf-1.map"

enum {
    PAGE = 4096,
    TURN_MS = 300,
};

#ifdef __aarch64__
static const uint32_t loop[] = {0xa9bf7bfd, 0x910003fd, 0xf1000400,
                                0x54ffffe1, 0xa8c17bfd, 0xd65f03c0};
enum {
    LOOP_START = 8
};
#else
static const uint8_t loop[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5d, 0xc3};
enum {
    LOOP_START = 4
};
#endif

static FILE *file;
static int is_dump;
static char *page;

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void put_record(uint32_t kind, const uint64_t *words, size_t n_words, const char *text)
{
    size_t text_bytes = text ? strlen(text) + 1 : 0;
    uint32_t head[] = {kind, (uint32_t)(16 + n_words * 8 + text_bytes)};
    fwrite(head, sizeof head, 1, file);
    fwrite(&(uint64_t){now_ns()}, 8, 1, file);
    fwrite(words, 8, n_words, file);
    fwrite(text ? text : "", 1, text_bytes, file);
}

static void describe(const char *code, size_t size, const char *name, unsigned line)
{
    uint64_t at = (uintptr_t)code;
    if (is_dump) {
        put_record(2, (uint64_t[]){at, 1, at + LOOP_START, line}, 4, "made.src");
        put_record(0, (uint64_t[]){0, at, at, size, 0}, 5, name);
    } else {
        fprintf(file, line % 2 ? "%lx %zx %s\n" : "0x%016lx 0x%zx %s\r\n", at, size, name);
    }
    fflush(file);
}

FRAME static void run(char *code, const char *name, uint64_t ms)
{
    memcpy(code, loop, sizeof loop);
    __builtin___clear_cache(code, code + sizeof loop);
    prctl(PR_SET_NAME, name);
    for (uint64_t end = now_ns() + ms * 1000000; now_ns() < end;)
        ((void (*)(long))(void *)code)(100000);
    prctl(PR_SET_NAME, "between");
}

static void open_file(void)
{
    file = fopen(is_dump ? "/tmp/jit-1.dump" : MAP_PATH, "w+");
    if (file && is_dump) {
        fwrite((uint32_t[10]){0x4A695444, 1, 40}, 40, 1, file);
        fflush(file);
        (void)mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(file), 0);
    }
}

/* Each turn's code overlaps the last one's, with another start and size. */
static void turn(const char *act, unsigned number)
{
    char name[16];
    snprintf(name, sizeof name, "made %u()", number);
    char *code = page + 64;
    if (strcmp(act, "rewrite") == 0) {
        file = freopen(MAP_PATH, "w", file);
    } else if (strncmp(act, "replace", strlen("replace")) == 0) {
        fclose(file);
        unlink(MAP_PATH);
        if (strcmp(act, "replace-late") == 0 && number > 1) {
            char last[16];
            snprintf(last, sizeof last, "made %u()", number - 1);
            run(code, last, TURN_MS / 2);
        }
        open_file();
    }
    describe(code - number % 7 * 4L, sizeof loop + 32, name, number);
    if (strcmp(act, "move") == 0) {
        uint64_t from = (uintptr_t)(code - number % 7 * 4L);
        put_record(1, (uint64_t[]){0, 0, from, from + 1024, sizeof loop + 32, 0}, 6, NULL);
        fflush(file);
        code += 1024;
    }
    run(code, name, TURN_MS);
}

static void write_garbage(void)
{
    describe(page, 64, "before", 1);
    fputs("nonsense\n12 zz name\n-5 10 negative\nffffffffffffffff 10 wraps\n\n10 10\n", file);
    for (int i = 0; i < 200000; i++)
        fputc('x', file);
    fputc('\n', file);
    describe(page, 64, "a;b \033[2J<script>\xff", 1);
    fprintf(file, "%lx 40 half a li", (uintptr_t)page);
    fflush(file);
}

int main(int argc, char **argv)
{
    is_dump = strcmp(argv[1], "dump") == 0;
    const char *act = argv[2];
    int fd = argc > 3 ? memfd_create("doublemapper", 0) : -1;
    if (fd >= 0 && ftruncate(fd, PAGE) < 0)
        return 1;
    page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
                fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);
    if (strcmp(act, "silent") != 0)
        open_file();
    if (strcmp(act, "garbage") == 0)
        write_garbage();
    for (long i = 0; strcmp(act, "huge") == 0 && i < 1000000; i++)
        fprintf(file, "%lx 10 one of a great many functions\n", 0x1000 + i * 16);
    printf("ready %lx\n", (uintptr_t)page);
    fflush(stdout);
    while (strcmp(act, "silent") == 0 || strcmp(act, "garbage") == 0)
        run(page, "steady", TURN_MS);
    for (unsigned number = 1;; number++)
        turn(act, number);
}
