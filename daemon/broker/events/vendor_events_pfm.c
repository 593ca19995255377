/* vendor_events_pfm.c: by libpfm4. It is loaded on first use, since its tables would cost each of
 * pcd's processes time and memory. Its header clashes with the kernel's perf_event.h. */
#include "broker/events/vendor_events.h"

#include <dlfcn.h>
#include <perfmon/pfmlib_perf_event.h>

static void *library(void)
{
    static void *handle;
    if (!handle) {
        void *opened = dlopen("libpfm.so.4", RTLD_NOW | RTLD_LOCAL);
        typeof(pfm_initialize) *initialize = opened ? dlsym(opened, "pfm_initialize") : NULL;
        handle = initialize && initialize() == PFM_SUCCESS ? opened : NULL;
    }
    return handle;
}

#define PFM(function) ((typeof(function) *)dlsym(library(), #function))

bool vendor_events_are_known(void)
{
    return library();
}

bool vendor_events_find(const char *name, struct vendor_event *event)
{
    struct perf_event_attr attr = {.size = sizeof attr};
    pfm_perf_encode_arg_t encoding = {.attr = &attr, .size = sizeof encoding};
    if (!library() || PFM(pfm_get_os_event_encoding)(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT,
                                                     &encoding) != PFM_SUCCESS)
        return false;
    *event = (struct vendor_event){attr.type, {attr.config, attr.config1, attr.config2}};
    return true;
}

static void list_event(int index, GPtrArray *names)
{
    pfm_event_info_t event = {.size = sizeof event};
    if (PFM(pfm_get_event_info)(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
        return;
    g_ptr_array_add(names, g_strdup(event.name));
    for (int i = 0; i < event.nattrs; i++) {
        pfm_event_attr_info_t mask = {.size = sizeof mask};
        if (PFM(pfm_get_event_attr_info)(index, i, PFM_OS_NONE, &mask) == PFM_SUCCESS &&
            mask.type == PFM_ATTR_UMASK)
            g_ptr_array_add(names, g_strconcat(event.name, ".", mask.name, NULL));
    }
}

void vendor_events_list(GPtrArray *names)
{
    for (pfm_pmu_t id = PFM_PMU_NONE; library() && id < PFM_PMU_MAX; id++) {
        pfm_pmu_info_t pmu = {.size = sizeof pmu};
        if (PFM(pfm_get_pmu_info)(id, &pmu) != PFM_SUCCESS || !pmu.is_present ||
            pmu.type != PFM_PMU_TYPE_CORE)
            continue;
        for (int index = pmu.first_event; index >= 0; index = PFM(pfm_get_event_next)(index))
            list_event(index, names);
    }
}
