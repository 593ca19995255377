#include "worker/runtimes/target_memory.h"

#include <string.h>

#include "base/clock.h"

enum {
    BLOCK_BYTES = 1024,
    N_BLOCKS = 2048,
    /* A read takes a microsecond or two, so no target can keep the worker busy with them. */
    NS_PER_READ = 10000,
    MAX_SAVED_READS = 200000,
};

struct block {
    uint64_t look;
    uint64_t serial;
    uint64_t number;
    bool is_read;
    uint8_t bytes[BLOCK_BYTES];
};

struct memory_cache {
    uint64_t look;
    uint64_t last_serial;
    uint64_t n_reads_left;
    struct block *blocks; /* NULL until the first read */
};

struct memory_cache *memory_cache_new(void)
{
    struct memory_cache *cache = g_new0(struct memory_cache, 1);
    cache->look = 1;
    cache->n_reads_left = MAX_SAVED_READS;
    return cache;
}

void memory_cache_free(struct memory_cache *cache)
{
    if (cache)
        g_free(cache->blocks);
    g_free(cache);
}

void memory_cache_refresh(struct memory_cache *cache, uint64_t now_ns)
{
    uint64_t earned = clock_since(cache->look, now_ns) / NS_PER_READ;
    cache->n_reads_left = MIN(cache->n_reads_left + earned, MAX_SAVED_READS);
    cache->look = MAX(now_ns, cache->look + 1);
}

uint64_t memory_cache_look(const struct memory_cache *cache)
{
    return cache->look;
}

bool memory_cache_spend(struct memory_cache *cache, uint64_t n_reads)
{
    if (n_reads > cache->n_reads_left)
        return false;
    cache->n_reads_left -= n_reads;
    return true;
}

struct target_memory target_memory_over(struct memory_cache *cache, int fd)
{
    return (struct target_memory){.cache = cache, .fd = fd, .serial = ++cache->last_serial};
}

static const uint8_t *fetch(struct target_memory *memory, uint64_t number)
{
    struct memory_cache *cache = memory->cache;
    if (!cache->blocks)
        cache->blocks = g_new0(struct block, N_BLOCKS);
    struct block *block = &cache->blocks[(number ^ number >> 11 ^ number >> 22) % N_BLOCKS];
    if (block->look == cache->look && block->serial == memory->serial && block->number == number)
        return block->is_read ? block->bytes : NULL;
    if (!number || number > INT64_MAX / BLOCK_BYTES || memory->is_gone ||
        !memory_cache_spend(cache, 1))
        return NULL;
    ssize_t size = pread(memory->fd, block->bytes, BLOCK_BYTES, (off_t)(number * BLOCK_BYTES));
    memory->is_gone = size == 0; /* an address that is not mapped gives an error instead */
    block->look = cache->look;
    block->serial = memory->serial;
    block->number = number;
    block->is_read = size == BLOCK_BYTES;
    return block->is_read ? block->bytes : NULL;
}

bool target_memory_read(struct target_memory *memory, uint64_t address, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const uint8_t *block = fetch(memory, (address + done) / BLOCK_BYTES);
        if (!block) {
            memset(bytes, 0, size);
            memory->n_failures++;
            return false;
        }
        size_t inside = (address + done) % BLOCK_BYTES;
        size_t part = MIN(size - done, BLOCK_BYTES - inside);
        memcpy((uint8_t *)bytes + done, block + inside, part);
        done += part;
    }
    return true;
}

void *target_memory_copy(struct target_memory *memory, uint64_t address, size_t size)
{
    /* Even what the cache holds takes time to copy. */
    if (!memory_cache_spend(memory->cache, size / BLOCK_BYTES)) {
        memory->n_failures++;
        return NULL;
    }
    g_autofree char *bytes = g_malloc(size + 1);
    bytes[size] = '\0';
    return target_memory_read(memory, address, bytes, size) ? MOVE(bytes) : NULL;
}

void target_memory_text(struct target_memory *memory, uint64_t address, char *text, size_t room)
{
    /* Block by block, since the text may end just before memory that is not mapped. */
    for (size_t done = 0, part; done < room; done += part) {
        part = MIN(room - done, BLOCK_BYTES - (address + done) % BLOCK_BYTES);
        target_memory_read(memory, address + done, text + done, part);
        if (memchr(text + done, '\0', part))
            return;
    }
    text[room - 1] = '\0';
}
