/* counts.c: a daemon's frames, through to what `stat` and `snapshot` show of them. */
#include "../frames.h"

#include "counts/sheet_json.h"
#include "counts/sheet_text.h"
#include "snapshot/verdict.h"

struct loading {
    struct loader *loader;
    struct counts *counts;
    GPtrArray *vitals;
    GPtrArray *targets; /* of each of the vitals */
};

static bool load(void *context, Pcd__Frame *frame, struct error *err)
{
    const struct loading *l = context;
    if (!loader_add(l->loader, frame, err) || !counts_add(l->counts, 0, frame, l->loader, err))
        return false;
    if (frame->body_case == PCD__FRAME__BODY_VITALS &&
        loader_target(l->loader, frame->vitals->target)) {
        g_ptr_array_add(l->vitals, message_copy(&frame->vitals->base));
        g_ptr_array_add(l->targets, (void *)loader_target(l->loader, frame->vitals->target));
    }
    return true;
}

static void show_counts(const struct counts *counts, GString *out)
{
    json_auto_t *intervals = json_array();
    for (enum breakdown breakdown = 0; breakdown <= BREAKDOWN_THREAD; breakdown++) {
        OWNED(sheet) sheet = sheet_new(counts, breakdown);
        sheet_text(sheet, out);
        sheet_text_interval(sheet, NULL, 0, true, out);
        json_auto_t *document = sheet_json(sheet, intervals);
        REQUIRE(json_array_size(json_object_get(document, "rows")) == sheet->rows->len);
    }
}

static void show_findings(const struct counts *counts, const GPtrArray *vitals,
                          const GPtrArray *targets, GString *out)
{
    OWNED(function_table) functions = function_table_new(counts->profile);
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func((GDestroyNotify)findings_free);
    for (guint i = 0; i < vitals->len; i++) {
        struct findings *findings =
            findings_new(counts, functions, targets->pdata[i], vitals->pdata[i]);
        findings->verdict = verdict_reach(findings, "pcctl", "", true);
        g_ptr_array_add(all, findings);
    }
    findings_write_text(all, counts->profile, out);
    findings_write_json(all, counts->profile, out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    OWNED(profile) profile = profile_new();
    OWNED(counts) counts = counts_new(profile, size % 2);
    g_autoptr(GPtrArray) vitals = g_ptr_array_new_with_free_func(message_free);
    g_autoptr(GPtrArray) targets = g_ptr_array_new();
    struct loader *loader = loader_new(profile);
    fuzz_frames(data, size, load, &(struct loading){loader, counts, vitals, targets});
    loader_free(loader);
    if (!profile->series)
        return 0;
    g_autoptr(GString) out = g_string_new(NULL);
    show_counts(counts, out);
    show_findings(counts, vitals, targets, out);
    REQUIRE(g_utf8_validate_len(out->str, out->len, NULL) && !strchr(out->str, '\033'));
    return 0;
}
