/* target_memory.h: reads a running process's memory, which is untrusted and keeps changing. A read
 * that fails gives zeros and is counted, so that a reader checks once, after many. */
#pragma once

#include "base/owned.h"

/* What was read during one look, for all processes. It also rations the reading. */
struct memory_cache;
struct memory_cache *memory_cache_new(void);
void memory_cache_free(struct memory_cache *cache);
DEFINE_OWNED(memory_cache);

/* Begins a look: whatever is read from here on is at least this fresh. */
void memory_cache_refresh(struct memory_cache *cache, uint64_t now_ns);
/* When this look began, which tells it from any other. It is never 0. */
uint64_t memory_cache_look(const struct memory_cache *cache);
/* Takes the cost of so many system calls from the ration, if it has that much left. */
bool memory_cache_spend(struct memory_cache *cache, uint64_t n_reads);

struct target_memory {
    struct memory_cache *cache;
    int fd;
    uint64_t serial; /* tells it from others in the cache */
    unsigned n_failures;
    bool is_gone;         /* the process has exited, or called exec */
    uint64_t sampled_ns;  /* the time of the sample that it is read for */
    uint64_t replaced_ns; /* when code in it was last found replaced or gone, or 0 */
    /* The last span whose samples waited long: */
    uint64_t backlog_start_ns;
    uint64_t backlog_end_ns;
};

/* Borrows the cache and fd. */
struct target_memory target_memory_over(struct memory_cache *cache, int fd);
bool target_memory_read(struct target_memory *memory, uint64_t address, void *bytes, size_t size);
/* For g_free, with a NUL after it; NULL if it cannot be read. The caller bounds the size. */
void *target_memory_copy(struct target_memory *memory, uint64_t address, size_t size);
/* A C string, cut to fit. */
void target_memory_text(struct target_memory *memory, uint64_t address, char *text, size_t room);

static inline uint64_t target_memory_number(struct target_memory *memory, uint64_t address,
                                            size_t width)
{
    uint64_t value = 0;
    target_memory_read(memory, address, &value, width);
    return value;
}

static inline uint64_t target_memory_u64(struct target_memory *memory, uint64_t address)
{
    return target_memory_number(memory, address, sizeof(uint64_t));
}

static inline uint32_t target_memory_u32(struct target_memory *memory, uint64_t address)
{
    return (uint32_t)target_memory_number(memory, address, sizeof(uint32_t));
}

static inline uint16_t target_memory_u16(struct target_memory *memory, uint64_t address)
{
    return (uint16_t)target_memory_number(memory, address, sizeof(uint16_t));
}

static inline uint8_t target_memory_u8(struct target_memory *memory, uint64_t address)
{
    return (uint8_t)target_memory_number(memory, address, sizeof(uint8_t));
}
