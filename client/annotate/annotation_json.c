/* annotation_json.c: an annotation for programs. */
#include <inttypes.h>

#include "annotate/annotation.h"
#include "export/json_parts.h"

static json_t *with_cost(json_t *object, const struct cost *cost)
{
    json_object_set_new(object, "self", json_real_or_null(cost->self));
    json_object_set_new(object, "inlined", json_real_or_null(cost->inlined));
    json_object_set_new(object, "total", json_real_or_null(cost->total));
    return object;
}

/* As text, since an address may not fit in a double. */
static json_t *address_of(uint64_t address)
{
    return json_sprintf("0x%" PRIx64, address);
}

static json_t *line_of(const struct annotation *a, const struct line_cost *line)
{
    json_t *callees = json_array();
    for (guint i = 0; i < line->callees->len; i++) {
        const struct callee_cost *callee = line->callees->pdata[i];
        json_array_append_new(callees,
                              json_pack("{so sb so}", "name", json_text(callee->function->name),
                                        "is_inlined", callee->is_inlined, "total",
                                        json_real_or_null(callee->cost.total)));
    }
    const char *text = annotation_source_line(a, line->file, line->line);
    return with_cost(json_pack("{so so so so}", "file", json_text_or_null(line->file), "line",
                               json_id_or_null(line->line), "text",
                               text ? json_text(text) : json_null(), "callees", callees),
                     &line->cost);
}

static json_t *row_of(const struct code_block *block, const struct code_row *row)
{
    const struct decoded *one = row->instruction;
    g_autofree char *bytes = code_block_bytes(block, one);
    return with_cost(json_pack("{so ss so so so so}", "address",
                               address_of(block->address + one->position), "bytes", bytes, "text",
                               json_text_or_null(one->text), "callee",
                               json_text_or_null(row->callee), "file",
                               json_text_or_null(row->line ? row->line->file : NULL), "line",
                               json_id_or_null(row->line ? row->line->line : 0)),
                     &row->cost);
}

static json_t *block_of(const struct profile *profile, const struct code_block *block)
{
    static const char *const machines[] = {
        [PCD__CODE__MACHINE__X86_64] = "x86-64",
        [PCD__CODE__MACHINE__X86] = "i386",
        [PCD__CODE__MACHINE__ARM64] = "arm64",
    };
    json_t *rows = json_array();
    for (guint i = 0; i < block->instructions->len; i++)
        json_array_append_new(rows, row_of(block, &block->rows[i]));
    const char *machine =
        (size_t)block->machine < COUNT_OF(machines) ? machines[block->machine] : NULL;
    return json_pack("{so so so so}", "function", json_text(block->holder->name), "build_id",
                     json_text_or_null(profile_module(profile, block->module)->build_id), "machine",
                     json_text_or_null(machine), "instructions", rows);
}

void annotation_write_json(const struct annotation *a, GString *out)
{
    const struct profile *profile = a->analysis->profile;
    const struct function *function = a->costs->function;
    json_t *lines = json_array();
    for (guint i = 0; i < a->costs->lines->len; i++)
        json_array_append_new(lines, line_of(a, a->costs->lines->pdata[i]));
    json_t *blocks = json_array();
    for (guint i = 0; i < a->listing->blocks->len; i++)
        json_array_append_new(blocks, block_of(profile, a->listing->blocks->pdata[i]));
    json_t *subject =
        json_pack("{so so so}", "name", json_text(function->name), "module",
                  json_text(function->module->path), "file", json_text_or_null(function->file));
    json_append(json_pack("{si so so so so so so so}", "format_version", JSON_FORMAT_VERSION,
                          "event", json_text(profile->series->event), "unit",
                          json_text(profile->series->unit), "total",
                          json_real_or_null(a->analysis->total), "function",
                          with_cost(subject, &a->costs->cost), "lines", lines, "code", blocks,
                          "warnings", json_parts_warnings(profile)),
                JSON_INDENT(2), out);
}
