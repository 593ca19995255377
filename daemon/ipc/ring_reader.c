#include "ipc/ring_reader.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/mman.h>

struct ring_reader {
    int fd;
    struct perf_event_mmap_page *control;
    const uint8_t *data;
    size_t data_bytes; /* a power of two */
    uint64_t tail;
    uint8_t *joined; /* for a record that the ring's end splits */
};

struct ring_reader *ring_reader_new(int fd, size_t data_bytes, struct error *err)
{
    size_t page = (size_t)getpagesize();
    void *mapping = mmap(NULL, page + data_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (mapping == MAP_FAILED) {
        error_set(err, ERROR_FAILED, errno, NULL, "cannot map a perf ring");
        close(fd);
        return NULL;
    }
    struct ring_reader *reader = g_new0(struct ring_reader, 1);
    reader->fd = fd;
    reader->control = mapping;
    reader->data = (const uint8_t *)mapping + page;
    reader->data_bytes = data_bytes;
    reader->tail = reader->control->data_tail;
    return reader;
}

void ring_reader_free(struct ring_reader *reader)
{
    if (!reader)
        return;
    munmap(reader->control, (size_t)getpagesize() + reader->data_bytes);
    close(reader->fd);
    g_free(reader->joined);
    g_free(reader);
}

int ring_reader_fd(const struct ring_reader *reader)
{
    return reader->fd;
}

bool ring_reader_peek(struct ring_reader *reader, struct span *record)
{
    uint64_t waiting =
        __atomic_load_n(&reader->control->data_head, __ATOMIC_ACQUIRE) - reader->tail;
    struct perf_event_header header;
    if (waiting < sizeof header)
        return false;
    /* Records are 8-aligned, so a header is never split. */
    size_t at = reader->tail & (reader->data_bytes - 1);
    memcpy(&header, reader->data + at, sizeof header);
    if (!header.size || header.size % sizeof header ||
        header.size > MIN(waiting, reader->data_bytes))
        return false;

    *record = (struct span){reader->data + at, header.size};
    size_t before_end = reader->data_bytes - at;
    if (header.size > before_end) {
        if (!reader->joined)
            reader->joined = g_malloc(UINT16_MAX);
        memcpy(reader->joined, record->bytes, before_end);
        memcpy(reader->joined + before_end, reader->data, header.size - before_end);
        record->bytes = reader->joined;
    }
    return true;
}

void ring_reader_pop(struct ring_reader *reader, struct span record)
{
    /* Once the kernel sees the new tail, it may overwrite the record. */
    reader->tail += record.size;
    __atomic_store_n(&reader->control->data_tail, reader->tail, __ATOMIC_RELEASE);
}
