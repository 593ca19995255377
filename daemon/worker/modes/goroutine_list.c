#include "worker/modes/goroutine_list.h"

#include "base/clock.h"

enum {
    CHUNK_WORDS = 8192,
    /* Variables with pointers come before those without, however large these are. */
    MOST_BYTES_SEARCHED = 64 << 20,
    MOST_CANDIDATES = 20000,
    MOST_GOROUTINES = 1 << 24,
    FEWEST_GOROUTINES = 3, /* the runtime starts more */
};

struct slice {
    uint64_t elements;
    uint64_t length;
    uint64_t capacity;
};

static bool read_at(int memory, uint64_t address, void *bytes, size_t size)
{
    return address <= INT64_MAX && pread(memory, bytes, size, (off_t)address) == (ssize_t)size;
}

bool goroutine_read(int memory, uint64_t address, struct goroutine *goroutine)
{
    return read_at(memory, address, goroutine, sizeof *goroutine) && goroutine->self == address;
}

static bool is_sound(struct slice slice)
{
    return slice.elements > UINT32_MAX && slice.elements % sizeof(uint64_t) == 0 &&
           slice.length >= FEWEST_GOROUTINES && slice.length <= slice.capacity &&
           slice.capacity <= MOST_GOROUTINES;
}

static bool holds_goroutines(int memory, struct slice slice)
{
    uint64_t first[FEWEST_GOROUTINES];
    struct goroutine goroutine;
    bool holds = read_at(memory, slice.elements, first, sizeof first);
    for (size_t i = 0; holds && i < FEWEST_GOROUTINES; i++)
        holds = goroutine_read(memory, first[i], &goroutine);
    return holds;
}

static uint64_t search(int memory, uint64_t start, uint64_t size, unsigned *n_tried)
{
    uint64_t words[CHUNK_WORDS + 2];
    for (uint64_t at = 0; at < MIN(size, MOST_BYTES_SEARCHED); at += CHUNK_WORDS * sizeof *words) {
        size_t n_words = MIN((size - at) / sizeof *words, COUNT_OF(words));
        if (!read_at(memory, start + at, words, n_words * sizeof *words))
            break;
        for (size_t i = 0; i + 2 < n_words; i++) {
            struct slice slice = {words[i], words[i + 1], words[i + 2]};
            if (is_sound(slice) && ++*n_tried < MOST_CANDIDATES && holds_goroutines(memory, slice))
                return start + at + i * sizeof *words;
        }
    }
    return 0;
}

uint64_t goroutine_list_find(int memory, const struct elf_image *image, uint64_t bias)
{
    unsigned n_tried = 0;
    uint64_t list = 0;
    const GElf_Phdr *segment;
    for (size_t i = 0; !list && (segment = elf_image_segment(image, i)); i++) {
        /* It is in the part that starts zeroed. */
        uint64_t skipped = segment->p_filesz - (segment->p_vaddr + segment->p_filesz) % sizeof list;
        if (segment->p_flags & PF_W && segment->p_memsz > segment->p_filesz &&
            skipped <= segment->p_filesz)
            list = search(memory, bias + segment->p_vaddr + skipped, segment->p_memsz - skipped,
                          &n_tried);
    }
    return list;
}

GArray *goroutine_list_pick(int memory, uint64_t list, size_t most, uint64_t *stride)
{
    GArray *picked = g_array_new(false, false, sizeof(uint64_t));
    struct slice slice;
    if (!read_at(memory, list, &slice, sizeof slice) || !is_sound(slice))
        return picked;
    *stride = (slice.length + most - 1) / most;
    g_array_set_size(picked, (guint)slice.length / (guint)*stride + 1);
    uint64_t *addresses = (uint64_t *)picked->data;
    if (*stride == 1)
        return g_array_set_size(
            picked, read_at(memory, slice.elements, addresses, slice.length * sizeof *addresses)
                        ? (guint)slice.length
                        : 0);
    guint count = 0;
    for (uint64_t i = clock_now_ns() / NS_PER_US % *stride; i < slice.length; i += *stride)
        count += read_at(memory, slice.elements + i * sizeof *addresses, &addresses[count],
                         sizeof *addresses);
    return g_array_set_size(picked, count);
}
