/* made_go.h: the tables of a Go program with one function of 32 bytes, main.outer. It has a frame
 * from its fourth byte on, and main.mix inlined from its sixteenth. C code follows it. */
#pragma once

#include "made_elf.h"
#include "object/go_module.h"

enum {
    MADE_GO_TABLE = MADE_START,
    MADE_GO_ENTRY = 0x10000,
};

static inline void put(GByteArray *bytes, size_t width, const uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        g_byte_array_append(bytes, (const uint8_t *)&numbers[i], (guint)width);
}

#define PUT(bytes, width, ...)                                                                     \
    put(bytes, width, (const uint64_t[]){__VA_ARGS__}, COUNT_OF(((uint64_t[]){__VA_ARGS__})))

static inline void put_at(GByteArray *bytes, guint offset, const char *text, size_t size)
{
    while (bytes->len < offset)
        PUT(bytes, 1, 0);
    g_byte_array_append(bytes, (const uint8_t *)text, (guint)size);
}

#define PUT_AT(bytes, offset, text) put_at(bytes, offset, text, sizeof(text))

/* `base_word` is where in the moduledata the base of functions' data is. */
static inline struct made_elf *made_go_new(enum go_layout layout, size_t base_word)
{
    enum {
        NAMES = 80,
        UNITS = 104,
        FILES = 112,
        VALUES = 128,
        TREE = 168,
        FUNCTIONS = 192,
    };
    static const uint64_t magics[] = {0xfffffffa, 0xfffffff0, 0xfffffff1};
    bool is_old = layout == GO_1_16;
    size_t width = is_old ? 8 : 4;
    uint64_t entry = is_old ? MADE_GO_ENTRY : 0;

    g_autoptr(GByteArray) table = g_byte_array_new();
    PUT(table, 4, magics[layout], 0x08010000);
    PUT(table, 8, 1, 2);
    if (!is_old)
        PUT(table, 8, 0); /* as from Go 1.26 on, only the moduledata has the text's address */
    PUT(table, 8, NAMES, UNITS, FILES, VALUES, FUNCTIONS);
    PUT_AT(table, NAMES, "main.outer\0main.mix");
    PUT_AT(table, UNITS, "\0\0\0\0\5\0\0");
    PUT_AT(table, FILES, "a.go\0b.go");
    PUT_AT(table, VALUES + 1, "\x02\x04\x30\x1c");  /* frames: 0, then 24 */
    PUT_AT(table, VALUES + 11, "\x02\x10\x02\x10"); /* files: 0, then 1 */
    PUT_AT(table, VALUES + 21, "\x2a\x10\x19\x10"); /* lines: 20, then 7 */
    PUT_AT(table, VALUES + 31, "\x00\x10\x02\x10"); /* nodes: none, then 0 */
    put_at(table, TREE + (layout == GO_1_20 ? 4 : 12), "", 0);
    PUT(table, 4, sizeof "main.outer", 8);

    put_at(table, FUNCTIONS, "", 0);
    PUT(table, width, entry, 4 * width, entry + 64, 0, entry);
    PUT(table, 4, 0, 0, 0, 1, 11, 21, 3, 0);
    if (layout == GO_1_20)
        PUT(table, 4, 19);
    PUT(table, 4, 4 << 24, 0, 0, 31);
    PUT(table, width, 0, 0, 0, is_old ? MADE_GO_TABLE + TREE : TREE);

    uint64_t words[48] = {MADE_GO_TABLE, MADE_GO_TABLE + NAMES, [22] = MADE_GO_ENTRY};
    words[base_word - 1] = MADE_GO_TABLE + 2;
    words[base_word] = MADE_GO_TABLE;
    const struct made_section sections[] = {{".gopclntab", table->data, table->len},
                                            {".noptrdata", words, sizeof words}};
    return made_elf_new(EM_X86_64, sections, COUNT_OF(sections));
}
