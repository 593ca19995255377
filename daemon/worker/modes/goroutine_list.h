/* goroutine_list.h: the goroutines of a 64-bit Go process, read from its memory while it runs. No
 * symbol is needed. Everything read is untrusted. */
#pragma once

#include "object/elf_image.h"

/* What has begun a `g` since Go 1.16. */
struct goroutine {
    uint64_t stack_low;
    uint64_t stack_high;
    uint64_t guards_and_lists[4];
    uint64_t thread; /* 0 while it is on none */
    uint64_t sp;
    uint64_t pc;
    uint64_t self;
};

/* The address of runtime.allgs, or 0. `memory` is the process's /proc/PID/mem. */
uint64_t goroutine_list_find(int memory, const struct elf_image *image, uint64_t bias);

/* An array of the addresses of every `stride`th, from a random one on. It sets the stride so that
 * they are at most `most`. */
GArray *goroutine_list_pick(int memory, uint64_t list, size_t most, uint64_t *stride);

/* Fails unless a goroutine is there. */
bool goroutine_read(int memory, uint64_t address, struct goroutine *goroutine);
