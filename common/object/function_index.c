#include "object/function_index.h"

#include <dwarf.h>

#include "base/cursor.h"
#include "base/sorted.h"
#include "object/eh_frame.h"
#include "object/frame_finder.h"

struct function_index {
    const struct elf_image *image;
    struct machine_code *code; /* this and the finder are made on first use */
    struct frame_finder *finder;
    GArray *starts; /* of uint64_t, rising */
    struct eh_frame *frames;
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

static void read_index(struct function_index *index)
{
    Elf *elf = elf_image_handle(index->image);
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type != PT_GNU_EH_FRAME || segment.p_filesz > ELF_MAX_TABLE_BYTES)
            continue;
        Elf_Data *data =
            elf_getdata_rawchunk(elf, (int64_t)segment.p_offset, segment.p_filesz, ELF_T_BYTE);
        if (data && data->d_buf)
            read_starts(index->starts, cursor_over(data->d_buf, data->d_size), segment.p_vaddr);
        break;
    }
}

/* A static program may have no index. Compilers give each start as 32 bits relative to itself. */
static void read_entries(struct function_index *index)
{
    GElf_Shdr header;
    Elf_Scn *section = elf_image_section(index->image, ".eh_frame", &header);
    Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
    struct cursor c =
        data && data->d_buf ? cursor_over(data->d_buf, data->d_size) : cursor_over("", 0);
    for (uint32_t size; (size = cursor_u32(&c));) {
        uint64_t address = header.sh_addr + data->d_size - c.left;
        struct cursor entry = cursor_over(cursor_take(&c, size, 1), size);
        if (c.overrun)
            break;
        bool is_function = cursor_u32(&entry);
        uint64_t start = address + sizeof(uint32_t) + (uint64_t)(int32_t)cursor_u32(&entry);
        if (is_function && !entry.overrun)
            g_array_append_val(index->starts, start);
    }
    g_array_sort(index->starts, sorted_compare);
}

struct function_index *function_index_new(const struct elf_image *image)
{
    struct function_index *index = g_new0(struct function_index, 1);
    index->image = image;
    index->starts = g_array_new(false, false, sizeof(uint64_t));
    index->frames = eh_frame_new(image);
    if (index->frames)
        read_index(index);
    if (index->frames && !index->starts->len)
        read_entries(index);
    return index;
}

void function_index_free(struct function_index *index)
{
    if (!index)
        return;
    eh_frame_free(index->frames);
    frame_finder_free(index->finder);
    machine_code_free(index->code);
    g_array_unref(index->starts);
    g_free(index);
}

static bool find_in_code(struct function_index *index, uint64_t address, uint64_t *start)
{
    if (!elf_image_architecture(index->image))
        return false;
    if (!index->code) {
        index->code = machine_code_new(index->image);
        index->finder = frame_finder_new(index->code);
    }
    return frame_finder_function_start(index->finder, address, start);
}

bool function_index_is_sure(const struct function_index *index, uint64_t address)
{
    /* The index has no ends: only the unwind data says whether the function reaches this far. */
    g_autofree Dwarf_Frame *frame = NULL;
    return sorted_count_up_to(index->starts, address) &&
           dwarf_cfi_addrframe(eh_frame_handle(index->frames), address, &frame) == 0;
}

bool function_index_find(struct function_index *index, uint64_t address, uint64_t *start)
{
    if (!function_index_is_sure(index, address))
        return find_in_code(index, address, start);
    *start = g_array_index(index->starts, uint64_t, sorted_count_up_to(index->starts, address) - 1);
    return true;
}

uint64_t function_index_next(const struct function_index *index, uint64_t address)
{
    size_t after = sorted_count_up_to(index->starts, address);
    return after < index->starts->len ? g_array_index(index->starts, uint64_t, after) : 0;
}
