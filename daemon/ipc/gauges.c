#include "ipc/gauges.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>

static _Atomic uint64_t own[N_GAUGES];
static _Atomic uint64_t *values = own;

int gauges_create(struct error *err)
{
    /* Sealed, or one process could make the others fault. */
    OWNED_FD fd = memfd_create("gauges", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd >= 0 && ftruncate(fd, sizeof own) == 0 &&
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
        return MOVE_FD(fd);
    error_set(err, ERROR_FAILED, errno, NULL, "cannot share memory between pcd's processes");
    return -1;
}

void gauges_join(int fd)
{
    void *page = mmap(NULL, sizeof own, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (page != MAP_FAILED)
        values = page;
}

void gauge_add(enum gauge gauge, int64_t amount)
{
    atomic_fetch_add_explicit(&values[gauge], (uint64_t)amount, memory_order_relaxed);
}

void gauge_set(enum gauge gauge, uint64_t value)
{
    atomic_store_explicit(&values[gauge], value, memory_order_relaxed);
}

uint64_t gauge_get(enum gauge gauge)
{
    return atomic_load_explicit(&values[gauge], memory_order_relaxed);
}

void gauges_count_batch(const Pcd__Batch *batch)
{
    uint64_t counts[N_GAUGES] = {[GAUGE_SAMPLES_LOST] = batch->lost,
                                 [GAUGE_SAMPLES_DROPPED] = batch->dropped,
                                 [GAUGE_SAMPLES_THINNED] = batch->thinned};
    for (size_t i = 0; i < batch->n_walk; i++)
        counts[batch->walk[i] < PCD__WALK__WALK_NO_USER_STACK    ? GAUGE_STACKS_COMPLETE
               : batch->walk[i] == PCD__WALK__WALK_NO_USER_STACK ? GAUGE_STACKS_KERNEL_ONLY
                                                                 : GAUGE_STACKS_CUT]++;
    for (size_t i = 0; i < batch->n_names; i++)
        counts[batch->names[i]->n_lines ? GAUGE_ADDRESSES_NAMED : GAUGE_ADDRESSES_UNNAMED]++;
    for (enum gauge i = 0; i < N_GAUGES; i++)
        if (counts[i])
            gauge_add(i, (int64_t)counts[i]);
}
