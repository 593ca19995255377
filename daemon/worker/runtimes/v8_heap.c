#include "worker/runtimes/v8_heap.h"

/* Strings are laid out alike in every version. Their type tells their form. */
enum {
    FIRST_NON_STRING = 0x80,
    FORM_MASK = 7,
    FORM_FLAT = 0,
    FORM_CONS = 1,
    FORM_EXTERNAL = 2,
    FORM_SLICED = 3,
    FORM_THIN = 5,
    IS_ONE_BYTE = 8,
    IS_UNCACHED = 16,
    STRING_LENGTH = 12,
    STRING_FIRST = 16,  /* its text, or the string that has it */
    STRING_SECOND = 24, /* the rest of a cons, where a slice starts, or an external one's text */
};

enum {
    ARRAY_LENGTH = 8,
    WEAK_BIT = 2,
    MAX_ARRAY_BYTES = 1 << 20,
    MAX_TEXT_UNITS = 1024,
    MAX_PARTS = 4096,
    MAX_PENDING = 256,
    CHUNK_UNITS = 4096,
};

uint64_t v8_field(const struct v8_heap *heap, uint64_t object, int64_t offset)
{
    uint64_t value =
        v8_is_object(object) ? target_memory_u64(heap->memory, v8_address(object, offset)) : 0;
    return value & 1 ? value & ~(uint64_t)WEAK_BIT : value;
}

uint64_t v8_element(const struct v8_heap *heap, uint64_t array, int64_t index)
{
    return index >= 0 && index < v8_integer(v8_field(heap, array, ARRAY_LENGTH))
               ? v8_field(heap, array, V8_ARRAY_DATA + index * V8_WORD)
               : 0;
}

int v8_type(const struct v8_heap *heap, uint64_t object)
{
    /* The map of a map is its own map. Few stray words lead to such a loop. */
    uint64_t map = v8_field(heap, object, 0);
    uint64_t meta = v8_field(heap, map, 0);
    return v8_is_object(meta) &&
                   v8_field(heap, meta, 0) == v8_field(heap, v8_field(heap, meta, 0), 0)
               ? target_memory_u16(heap->memory, v8_address(map, heap->at->map_type))
               : -1;
}

uint8_t *v8_bytes(const struct v8_heap *heap, uint64_t array, size_t *size)
{
    uint64_t length = v8_field(heap, array, ARRAY_LENGTH);
    *size = (uint32_t)v8_integer(length);
    return !(uint32_t)length && *size && *size <= MAX_ARRAY_BYTES
               ? target_memory_copy(heap->memory, v8_address(array, V8_ARRAY_DATA), *size)
               : NULL;
}

int64_t v8_string_length(const struct v8_heap *heap, uint64_t string)
{
    int type = v8_type(heap, string);
    return type >= 0 && type < FIRST_NON_STRING
               ? (int64_t)target_memory_u32(heap->memory, v8_address(string, STRING_LENGTH))
               : -1;
}

struct part {
    uint64_t string;
    uint64_t start;
    uint64_t count;
};

static bool visit_units(const struct v8_heap *heap, uint64_t text, size_t width, struct part part,
                        v8_units_fn *take, void *context)
{
    uint16_t units[CHUNK_UNITS];
    uint8_t bytes[CHUNK_UNITS];
    for (uint64_t done = 0; done < part.count; done += CHUNK_UNITS) {
        size_t count = MIN(part.count - done, CHUNK_UNITS);
        if (!target_memory_read(heap->memory, text + (part.start + done) * width,
                                width == 1 ? (void *)bytes : units, count * width))
            return false;
        for (size_t i = 0; width == 1 && i < count; i++)
            units[i] = bytes[i];
        take(context, units, count);
    }
    return true;
}

bool v8_string_visit(const struct v8_heap *heap, uint64_t string, size_t most, v8_units_fn *take,
                     void *context)
{
    int64_t whole = v8_string_length(heap, string);
    struct part pending[MAX_PENDING] = {{string, 0, MIN((uint64_t)whole, most)}};
    size_t n_pending = 1;
    for (int i = 0; n_pending && i < MAX_PARTS && n_pending < MAX_PENDING; i++) {
        struct part part = pending[--n_pending];
        int64_t length = v8_string_length(heap, part.string);
        if (length < 0 || part.start + part.count > (uint64_t)length)
            return false;
        int type = v8_type(heap, part.string);
        int form = type & FORM_MASK;
        size_t width = type & IS_ONE_BYTE ? 1 : 2;
        if (form == FORM_FLAT || (form == FORM_EXTERNAL && !(type & IS_UNCACHED))) {
            uint64_t text =
                form == FORM_FLAT
                    ? v8_address(part.string, STRING_FIRST)
                    : target_memory_u64(heap->memory, v8_address(part.string, STRING_SECOND));
            if (!visit_units(heap, text, width, part, take, context))
                return false;
            continue;
        }
        uint64_t first = v8_field(heap, part.string, STRING_FIRST);
        uint64_t second = form == FORM_THIN ? 0 : v8_field(heap, part.string, STRING_SECOND);
        if (form == FORM_SLICED || form == FORM_THIN) {
            pending[n_pending++] =
                (struct part){first, part.start + (uint32_t)v8_integer(second), part.count};
            continue;
        }
        int64_t middle = form == FORM_CONS ? v8_string_length(heap, first) : -1;
        if (middle < 0)
            return false;
        uint64_t split = CLAMP((uint64_t)middle, part.start, part.start + part.count);
        if (split < part.start + part.count)
            pending[n_pending++] =
                (struct part){second, split - (uint64_t)middle, part.start + part.count - split};
        if (split > part.start)
            pending[n_pending++] = (struct part){first, part.start, split - part.start};
    }
    return !n_pending;
}

static void keep_units(void *array, const uint16_t *units, size_t count)
{
    g_array_append_vals(array, units, (guint)count);
}

char *v8_string_text(const struct v8_heap *heap, uint64_t string)
{
    g_autoptr(GArray) units = g_array_new(true, false, sizeof(uint16_t));
    glong n_read;
    return v8_string_visit(heap, string, MAX_TEXT_UNITS, keep_units, units)
               ? g_utf16_to_utf8((const gunichar2 *)units->data, units->len, &n_read, NULL, NULL)
               : NULL;
}
