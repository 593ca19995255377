#include "symbols/split_unit.h"

#include <dwarf.h>

#include "symbols/span_index.h"

struct split_unit {
    const struct dwarf_file *program;
    struct dwarf_file *file;
    Dwarf_Die root;
    Dwarf_Half version;
    uint8_t address_size;
    uint8_t offset_size;
    /* From the skeleton: */
    uint64_t base_address;
    uint64_t addresses_at;
    uint64_t ranges_at;
};

static uint64_t number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : 0;
}

static bool find_root(struct split_unit *unit, uint64_t wanted_id)
{
    Dwarf *dwarf = dwarf_file_handle(unit->file);
    uint8_t type = 0;
    for (Dwarf_CU *cu = NULL;
         dwarf_get_units(dwarf, cu, &cu, &unit->version, &type, &unit->root, NULL) == 0;) {
        uint64_t id = 0;
        dwarf_cu_info(cu, NULL, NULL, NULL, NULL, &id, &unit->address_size, &unit->offset_size);
        if (type == DW_UT_split_compile && id == wanted_id)
            return unit->address_size == 4 || unit->address_size == 8;
    }
    return false;
}

struct split_unit *split_unit_new(const struct dwarf_file *program, Dwarf_Die *skeleton, int dwo_fd,
                                  size_t most_bytes, struct error *err)
{
    OWNED(section_table) table = section_table_new(dwo_fd, err);
    OWNED(split_unit) unit = g_new0(struct split_unit, 1);
    unit->program = program;
    unit->file = table ? dwarf_file_new(table, true, most_bytes, err) : NULL;
    if (!unit->file)
        return NULL;
    uint64_t id = 0;
    dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
    if (!find_root(unit, id)) {
        error_set(err, ERROR_MALFORMED, 0, NULL, "it is from another build");
        return NULL;
    }
    dwarf_lowpc(skeleton, &unit->base_address);
    unit->addresses_at =
        number_of(skeleton, unit->version < 5 ? DW_AT_GNU_addr_base : DW_AT_addr_base);
    unit->ranges_at = number_of(skeleton, DW_AT_GNU_ranges_base);
    return MOVE(unit);
}

void split_unit_free(struct split_unit *unit)
{
    if (!unit)
        return;
    dwarf_file_free(unit->file);
    g_free(unit);
}

Dwarf_Die split_unit_root(const struct split_unit *unit)
{
    return unit->root;
}

size_t split_unit_size(const struct split_unit *unit)
{
    return dwarf_file_size(unit->file);
}

static uint64_t read_leb128(struct cursor *c)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cursor_u8(c);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return value;
}

/* Gives 0, where no code is, for an index outside the table. */
static uint64_t address_at(const struct split_unit *unit, uint64_t index)
{
    struct cursor c = dwarf_file_read(unit->program, DWARF_ADDR, unit->addresses_at);
    cursor_take(&c, index, unit->address_size);
    return cursor_number(&c, unit->address_size);
}

/* DWARF 4 keeps these in the program. */
static void add_old_list(const struct split_unit *unit, uint64_t offset, GArray *spans,
                         uint64_t value)
{
    struct cursor c = dwarf_file_read(unit->program, DWARF_RANGES, unit->ranges_at + offset);
    uint64_t sets_base = unit->address_size == 4 ? UINT32_MAX : UINT64_MAX;
    for (uint64_t base = unit->base_address;;) {
        uint64_t start = cursor_number(&c, unit->address_size);
        uint64_t end = cursor_number(&c, unit->address_size);
        if (c.overrun || (!start && !end))
            return;
        if (start == sets_base)
            base = end;
        else
            span_index_add(spans, base + start, base + end, value);
    }
}

/* A .dwo has no relocations, so its lists use only the entries that hold no address. */
static void add_list(const struct split_unit *unit, struct cursor c, GArray *spans, uint64_t value)
{
    for (uint64_t base = unit->base_address;;) {
        uint8_t kind = cursor_u8(&c);
        uint64_t first = read_leb128(&c);
        uint64_t second = kind == DW_RLE_base_addressx ? 0 : read_leb128(&c);
        if (c.overrun)
            return;
        if (kind == DW_RLE_base_addressx)
            base = address_at(unit, first);
        else if (kind == DW_RLE_offset_pair)
            span_index_add(spans, base + first, base + second, value);
        else if (kind == DW_RLE_startx_endx)
            span_index_add(spans, address_at(unit, first), address_at(unit, second), value);
        else if (kind == DW_RLE_startx_length)
            span_index_add(spans, address_at(unit, first), address_at(unit, first) + second, value);
        else
            return;
    }
}

static struct cursor list_by_index(const struct split_unit *unit, uint64_t index)
{
    uint64_t header_bytes = unit->offset_size == 4 ? 12 : 20;
    struct cursor offsets = dwarf_file_read(unit->file, DWARF_RNGLISTS, header_bytes);
    struct cursor list = offsets;
    cursor_take(&offsets, index, unit->offset_size);
    cursor_take(&list, cursor_number(&offsets, unit->offset_size), 1);
    list.overrun |= offsets.overrun;
    return list;
}

/* libdw would check this offset against a section that only the program has. */
static uint64_t raw_offset(const struct split_unit *unit, const Dwarf_Attribute *attribute)
{
    struct cursor c = dwarf_file_read(unit->file, DWARF_INFO, 0);
    cursor_take(&c, (uintptr_t)attribute->valp - (uintptr_t)c.at, 1);
    return cursor_number(&c, unit->offset_size);
}

static bool is_address_index(unsigned form)
{
    return form == DW_FORM_GNU_addr_index || form == DW_FORM_addrx ||
           (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
}

void split_unit_add_spans(const struct split_unit *unit, Dwarf_Die *die, GArray *spans,
                          uint64_t value)
{
    Dwarf_Attribute low;
    Dwarf_Attribute high;
    Dwarf_Attribute list;
    if (dwarf_attr(die, DW_AT_low_pc, &low) && is_address_index(low.form) &&
        dwarf_attr(die, DW_AT_high_pc, &high)) {
        uint64_t start = address_at(unit, number_of(die, DW_AT_low_pc));
        uint64_t extent = number_of(die, DW_AT_high_pc);
        uint64_t end = is_address_index(high.form) ? address_at(unit, extent) : start + extent;
        span_index_add(spans, start, end, value);
    } else if (!dwarf_attr(die, DW_AT_ranges, &list)) {
        return;
    } else if (list.form == DW_FORM_rnglistx) {
        add_list(unit, list_by_index(unit, number_of(die, DW_AT_ranges)), spans, value);
    } else if (list.form == DW_FORM_sec_offset && unit->version < 5) {
        add_old_list(unit, raw_offset(unit, &list), spans, value);
    } else if (list.form == DW_FORM_sec_offset) {
        add_list(unit, dwarf_file_read(unit->file, DWARF_RNGLISTS, raw_offset(unit, &list)), spans,
                 value);
    }
}
