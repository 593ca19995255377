#include "worker/live_ring.h"

#include <errno.h>
#include <linux/bpf.h>
#include <sched.h>
#include <sys/mman.h>

/* The kernel maps the data twice over, so that no record is split. */
struct live_ring {
    uint64_t *tail;
    const uint64_t *head;
    const uint8_t *data;
    size_t data_bytes; /* a power of two */
    uint64_t known_head;
};

struct live_ring *live_ring_new(int fd, size_t data_bytes, struct error *err)
{
    size_t page = (size_t)getpagesize();
    void *ours = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    void *theirs = mmap(NULL, page + 2 * data_bytes, PROT_READ, MAP_SHARED, fd, (off_t)page);
    if (ours == MAP_FAILED || theirs == MAP_FAILED) {
        error_set(err, ERROR_FAILED, errno, "raise worker-memory in pcd's [limits]",
                  "cannot map a BPF ring");
        return NULL;
    }
    struct live_ring ring = {ours, theirs, (const uint8_t *)theirs + page, data_bytes, 0};
    return g_memdup2(&ring, sizeof ring);
}

void live_ring_free(struct live_ring *ring)
{
    if (!ring)
        return;
    munmap(ring->tail, (size_t)getpagesize());
    munmap((void *)ring->head, (size_t)getpagesize() + 2 * ring->data_bytes);
    g_free(ring);
}

bool live_ring_peek(struct live_ring *ring, struct span *record)
{
    for (;;) {
        uint64_t tail = *ring->tail;
        if (tail >= ring->known_head)
            ring->known_head = __atomic_load_n(ring->head, __ATOMIC_ACQUIRE);
        if (tail >= ring->known_head)
            return false;
        const uint8_t *start = ring->data + (tail & (ring->data_bytes - 1));
        uint32_t length = __atomic_load_n((const uint32_t *)start, __ATOMIC_ACQUIRE);
        *record = (struct span){start + BPF_RINGBUF_HDR_SZ, length & ~BPF_RINGBUF_DISCARD_BIT};
        if (length & BPF_RINGBUF_BUSY_BIT)
            sched_yield(); /* its writer is an interrupt on another CPU, and nearly done */
        else if (length & BPF_RINGBUF_DISCARD_BIT)
            live_ring_pop(ring, *record);
        else
            return true;
    }
}

void live_ring_pop(struct live_ring *ring, struct span record)
{
    uint64_t size = (BPF_RINGBUF_HDR_SZ + record.size + 7) & ~UINT64_C(7);
    __atomic_store_n(ring->tail, *ring->tail + size, __ATOMIC_RELEASE);
}
