#include "object/function_index.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>

#include "base/cursor.h"
#include "base/sorted.h"

struct function_index {
    GArray *starts; /* of uint64_t, rising */
    Dwarf_CFI *cfi;
};

/* Linkers write one encoding only. Any other leaves the index empty. */
static void read_starts(GArray *starts, struct cursor c, uint64_t base)
{
    uint8_t version = cursor_u8(&c);
    uint8_t pointer_encoding = cursor_u8(&c);
    uint8_t count_encoding = cursor_u8(&c);
    uint8_t row_encoding = cursor_u8(&c);
    cursor_u32(&c);
    uint32_t count = cursor_u32(&c);
    if (version != 1 || (pointer_encoding & 0xf) != DW_EH_PE_sdata4 ||
        count_encoding != DW_EH_PE_udata4 || row_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t start = base + (uint64_t)(int32_t)cursor_u32(&c);
        cursor_u32(&c);
        if (c.overrun)
            break;
        g_array_append_val(starts, start);
    }
}

struct function_index *function_index_new(const struct elf_image *image)
{
    struct function_index *index = g_new0(struct function_index, 1);
    index->starts = g_array_new(false, false, sizeof(uint64_t));
    Elf *elf = elf_image_handle(image);
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type != PT_GNU_EH_FRAME)
            continue;
        Elf_Data *data =
            elf_getdata_rawchunk(elf, (int64_t)segment.p_offset, segment.p_filesz, ELF_T_BYTE);
        if (data && data->d_buf)
            read_starts(index->starts, cursor_over(data->d_buf, data->d_size), segment.p_vaddr);
        index->cfi = dwarf_getcfi_elf(elf);
        break;
    }
    return index;
}

void function_index_free(struct function_index *index)
{
    if (!index)
        return;
    if (index->cfi)
        dwarf_cfi_end(index->cfi);
    g_array_unref(index->starts);
    g_free(index);
}

bool function_index_find(const struct function_index *index, uint64_t address, uint64_t *start)
{
    /* The index has no ends: only the unwind data says whether the function reaches this far. */
    size_t after = sorted_count_up_to(index->starts, address);
    g_autofree Dwarf_Frame *frame = NULL;
    if (!after || !index->cfi || dwarf_cfi_addrframe(index->cfi, address, &frame) != 0)
        return false;
    *start = g_array_index(index->starts, uint64_t, after - 1);
    return true;
}
