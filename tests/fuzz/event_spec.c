/* event_spec.c: the events that a client names, which the broker parses as root. */
#include "fuzz.h"

#include "broker/events/event_list.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = fuzz_text(data, size);
    for (int may_trace = 0; may_trace <= 1; may_trace++) {
        struct error err;
        g_autoptr(GArray) events = event_list_parse(text, may_trace, 8, &err);
        REQUIRE(events ? events->len >= 1 && events->len <= 8
                       : err.kind == ERROR_USAGE || (err.kind == ERROR_DENIED && !may_trace));
        for (guint i = 0; events && i < events->len; i++) {
            const struct event_spec *spec = &g_array_index(events, struct listed_event, i).spec;
            bool is_generic =
                spec->type == PERF_TYPE_SOFTWARE || event_spec_is_generic_hardware(spec);
            REQUIRE(spec->precision <= 3 && spec->type != PERF_TYPE_BREAKPOINT);
            REQUIRE(may_trace || (is_generic && !spec->pinned));
        }
    }
    return 0;
}
