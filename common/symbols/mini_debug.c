#include "symbols/mini_debug.h"

#include <lzma.h>

enum {
    MAX_STORED_BYTES = 16 << 20,
    MAX_INFLATED_BYTES = 128 << 20,
    MAX_DECODER_BYTES = 80 << 20, /* xz -9 needs 65 MiB */
    CHUNK_BYTES = 64 << 10,
};

struct mini_debug {
    GByteArray *bytes;
    Elf *elf;
};

static bool inflate_xz(GBytes *stored, GByteArray *out)
{
    lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret status = lzma_stream_decoder(&stream, MAX_DECODER_BYTES, 0);
    stream.next_in = g_bytes_get_data(stored, &stream.avail_in);
    while (status == LZMA_OK && stream.total_out < MAX_INFLATED_BYTES) {
        g_byte_array_set_size(out, (guint)stream.total_out + CHUNK_BYTES);
        stream.next_out = out->data + stream.total_out;
        stream.avail_out = CHUNK_BYTES;
        status = lzma_code(&stream, LZMA_FINISH);
    }
    g_byte_array_set_size(out, (guint)stream.total_out);
    lzma_end(&stream);
    return status == LZMA_STREAM_END;
}

struct mini_debug *mini_debug_new(const struct section_table *table, struct error *err)
{
    struct section section;
    if (!section_table_find(table, ".gnu_debugdata", &section) || !section_has_bytes(&section)) {
        error_set(err, ERROR_NOT_FOUND, 0, NULL, "it has no MiniDebugInfo");
        return NULL;
    }
    g_autoptr(GBytes) stored = section_table_load(table, section.name, MAX_STORED_BYTES);
    OWNED(mini_debug) mini = g_new0(struct mini_debug, 1);
    mini->bytes = g_byte_array_new();
    if (stored && inflate_xz(stored, mini->bytes) && mini->bytes->len)
        mini->elf = elf_memory((char *)mini->bytes->data, mini->bytes->len);
    if (elf_kind(mini->elf) != ELF_K_ELF) {
        error_set(err, ERROR_MALFORMED, 0, NULL, "its MiniDebugInfo is damaged or too large");
        return NULL;
    }
    return MOVE(mini);
}

void mini_debug_free(struct mini_debug *mini)
{
    if (!mini)
        return;
    elf_end(mini->elf);
    g_byte_array_unref(mini->bytes);
    g_free(mini);
}

Elf *mini_debug_handle(const struct mini_debug *mini)
{
    return mini->elf;
}
