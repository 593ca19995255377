#include "broker/counting/processor.h"

#include "broker/perf.h"

#ifdef __x86_64__
#include <cpuid.h>

static void identify(struct processor *processor)
{
    unsigned words[4] = {0};
    __get_cpuid(0, &words[0], &words[1], &words[2], &words[3]);
    processor->maker = words[1] == signature_INTEL_ebx ? MAKER_INTEL
                       : words[1] == signature_AMD_ebx ? MAKER_AMD
                                                       : MAKER_OTHER;
    __get_cpuid(1, &words[0], &words[1], &words[2], &words[3]);
    processor->family = (words[0] >> 8 & 0xf) + (words[0] >> 20 & 0xff);
    processor->model = (words[0] >> 4 & 0xf) | (words[0] >> 12 & 0xf0);
}
#else
#include <sys/prctl.h>

static void identify(struct processor *processor)
{
    int vector = prctl(PR_SVE_GET_VL, 0, 0, 0, 0);
    processor->sve_quadwords = vector < 0 ? 0 : (unsigned)(vector & PR_SVE_VL_LEN_MASK) / 16;
}
#endif

struct processor *processor_new(void)
{
    struct processor *processor = g_new0(struct processor, 1);
    processor->devices = pmu_open_devices();
    processor->cores = pmu_cores(processor->devices);
    processor->open = perf_open_in_group;
    identify(processor);
    return processor;
}

void processor_free(struct processor *processor)
{
    if (!processor)
        return;
    g_array_unref(processor->cores);
    fd_close(&processor->devices);
    g_free(processor);
}
