#include "symbols/dwarf_index.h"

#include <dwarf.h>
#include <gelf.h>

#include "base/clock.h"
#include "symbols/dwarf_unit.h"
#include "symbols/span_index.h"

struct dwarf_index {
    struct dwarf_file *main;
    struct dwarf_file *alt;
    split_dwarf_fn *open_split;
    void *context;
    size_t size;
    size_t most_bytes;
    uint64_t code_start;
    GArray *spans;     /* of the offsets of units' first entries */
    GHashTable *units; /* those read so far, by that offset */
    bool damaged;
    GPtrArray *shelf;   /* that it is on, or NULL */
    unsigned n_sharers; /* besides the first */
};

/* Linkers leave discarded code at or near address 0, where a library's headers are. */
static uint64_t find_code_start(Elf *elf)
{
    uint64_t start = UINT64_MAX;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR)
            start = MIN(start, header.sh_addr);
    return start == UINT64_MAX ? 1 : start;
}

/* By the units' own ranges: .debug_aranges is often absent, or lists only some of them. */
static void list_units(struct dwarf_index *index)
{
    Dwarf *dwarf = dwarf_file_handle(index->main);
    Dwarf_CU *cu = NULL;
    Dwarf_Die root;
    uint8_t type = 0;
    int status = 0;
    while ((status = dwarf_get_units(dwarf, cu, &cu, NULL, &type, &root, NULL)) == 0) {
        index->damaged |= !type || dwarf_tag(&root) == DW_TAG_invalid;
        if (type == DW_UT_compile || type == DW_UT_skeleton)
            dwarf_unit_add_spans(&root, index->spans, dwarf_dieoffset(&root));
    }
    index->damaged |= status < 0 || !cu;
    span_index_sort(index->spans);
    if (index->code_start)
        g_array_remove_range(index->spans, 0,
                             (guint)sorted_count_up_to(index->spans, index->code_start - 1));
}

/* By content, since nothing less would keep one container from passing names off on another. */
static struct dwarf_index *find_twin(const struct dwarf_sources *sources, uint64_t code_start)
{
    for (guint i = 0; sources->shelf && i < sources->shelf->len; i++) {
        struct dwarf_index *other = sources->shelf->pdata[i];
        if (other->code_start == code_start && dwarf_file_matches(other->main, sources->main) &&
            dwarf_file_matches(other->alt, sources->alt))
            return other;
    }
    return NULL;
}

struct dwarf_index *dwarf_index_new(const struct dwarf_sources *sources, struct error *err)
{
    uint64_t code_start = find_code_start(section_table_handle(sources->main));
    struct dwarf_index *twin = find_twin(sources, code_start);
    if (twin) {
        twin->n_sharers++;
        return twin;
    }
    OWNED(dwarf_index) index = g_new0(struct dwarf_index, 1);
    index->open_split = sources->open_split;
    index->context = sources->context;
    index->most_bytes = sources->most_bytes;
    index->code_start = code_start;
    index->spans = span_index_new();
    index->units = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)dwarf_unit_free);
    index->main = dwarf_file_new(sources->main, false, index->most_bytes, err);
    if (!index->main)
        return NULL;
    index->size = dwarf_file_size(index->main);
    if (sources->alt) {
        index->alt = dwarf_file_new(sources->alt, false, index->most_bytes - index->size, err);
        if (!index->alt) {
            err->kind = ERROR_MALFORMED;
            error_prefix(err, "its dwz file");
            return NULL;
        }
        index->size += dwarf_file_size(index->alt);
        dwarf_setalt(dwarf_file_handle(index->main), dwarf_file_handle(index->alt));
    }
    list_units(index);
    if ((index->shelf = sources->shelf))
        g_ptr_array_add(index->shelf, index);
    return MOVE(index);
}

void dwarf_index_free(struct dwarf_index *index)
{
    if (!index || index->n_sharers--)
        return;
    if (index->shelf)
        g_ptr_array_remove_fast(index->shelf, index);
    g_hash_table_unref(index->units);
    g_array_unref(index->spans);
    dwarf_file_free(index->main);
    dwarf_file_free(index->alt);
    g_free(index);
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

static struct split_unit *find_other_half(struct dwarf_index *index, Dwarf_Die *root)
{
    const char *name = text_of(root, DW_AT_dwo_name);
    name = name ? name : text_of(root, DW_AT_GNU_dwo_name);
    for (unsigned attempt = 0; name && index->open_split; attempt++) {
        OWNED_FD fd =
            index->open_split(index->context, name, text_of(root, DW_AT_comp_dir), attempt);
        if (fd < 0)
            break;
        struct error passed_over;
        struct split_unit *split =
            split_unit_new(index->main, root, fd, index->most_bytes - index->size, &passed_over);
        if (split) {
            index->size += split_unit_size(split);
            return split;
        }
    }
    return NULL;
}

void dwarf_index_find(struct dwarf_index *index, uint64_t address, GArray *frames)
{
    const struct span *span = span_index_find(index->spans, address);
    if (!span)
        return;
    void *key = GSIZE_TO_POINTER(span->value);
    struct dwarf_unit *unit = g_hash_table_lookup(index->units, key);
    Dwarf_Die root;
    if (!unit && dwarf_offdie(dwarf_file_handle(index->main), span->value, &root)) {
        unit = dwarf_unit_new(root, find_other_half(index, &root), index->code_start);
        g_hash_table_insert(index->units, key, unit);
    }
    if (!unit || !dwarf_unit_find(unit, address, frames))
        index->damaged = true;
}

bool dwarf_index_is_damaged(const struct dwarf_index *index)
{
    return index->damaged;
}

size_t dwarf_index_size(const struct dwarf_index *index)
{
    return index->size / (index->n_sharers + 1);
}

static bool is_inlining_of(Dwarf_Die *die, const char *name, Dwarf_Addr *start)
{
    Dwarf_Addr base;
    Dwarf_Addr end;
    return dwarf_tag(die) == DW_TAG_inlined_subroutine && !g_strcmp0(dwarf_diename(die), name) &&
           dwarf_ranges(die, 0, &base, start, &end) > 0;
}

GArray *dwarf_index_find_inlinings(struct dwarf_index *index, const char *name,
                                   uint64_t deadline_ns)
{
    GArray *starts = g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(Dwarf_Die));
    Dwarf_CU *cu = NULL;
    Dwarf_Die die;
    while (!dwarf_get_units(dwarf_file_handle(index->main), cu, &cu, NULL, NULL, &die, NULL))
        g_array_append_val(pending, die);
    for (unsigned n = 1; pending->len && (n % 1024 || clock_now_ns() < deadline_ns); n++) {
        die = g_array_index(pending, Dwarf_Die, pending->len - 1);
        g_array_set_size(pending, pending->len - 1);
        Dwarf_Addr start;
        if (is_inlining_of(&die, name, &start) && start >= index->code_start)
            g_array_append_val(starts, start);
        Dwarf_Die next;
        if (dwarf_siblingof(&die, &next) == 0)
            g_array_append_val(pending, next);
        if (dwarf_child(&die, &next) == 0)
            g_array_append_val(pending, next);
    }
    return starts;
}
