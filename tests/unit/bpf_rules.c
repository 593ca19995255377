/* The rules by which the back end bpf is sized and chosen. */
#include "unit.h"

#include <bpf/btf.h>

#include "broker/bpf/kernel_layout.h"
#include "broker/bpf/kernel_release.h"
#include "broker/bpf/live_sampler.h"
#include "broker/bpf/timers.h"

static uint64_t mib_of_rings(unsigned n_cpus, uint64_t hz)
{
    struct live_settings settings = live_sampler_settings(n_cpus, hz, 0);
    assert_in_range(settings.n_rings, 1, LIVE_MAX_RINGS);
    assert_int_equal(settings.ring_bytes & (settings.ring_bytes - 1), 0);
    assert_true(settings.ring_bytes > 2 * settings.stack_bytes);
    return (uint64_t)settings.n_rings * settings.ring_bytes >> 20;
}

TEST(rings_grow_with_the_host_and_stay_bounded)
{
    assert_int_equal(mib_of_rings(2, 999), 8);
    assert_int_equal(mib_of_rings(64, 999), 32);
    assert_int_equal(mib_of_rings(256, 999), 128);
    for (unsigned n_cpus = 1; n_cpus <= 4096; n_cpus++)
        assert_in_range(mib_of_rings(n_cpus, 100000), 4, 128);
}

/* It needs root, as tests/run does. */
TEST(the_sampler_loads_with_any_number_of_rings)
{
    struct live_settings settings = live_sampler_settings(1, 1, 0);
    for (settings.n_rings = 1; settings.n_rings <= LIVE_MAX_RINGS; settings.n_rings++) {
        struct error err = {0};
        OWNED(live_sampler) sampler = live_sampler_new(settings, mode_by_name("cpu"), &err);
        assert_string_equal(err.cause, "");
        assert_non_null(sampler);
    }
}

TEST(a_large_host_gets_timers_only_for_a_target_that_switches_often)
{
    assert_true(timers_are_cheaper(16, 999, 0));
    assert_false(timers_are_cheaper(128, 999, 1000));
    assert_true(timers_are_cheaper(128, 999, 400000));
    assert_true(timers_are_cheaper(128, 19, 10000));
}

static bool can_deadlock(const char *release, const char *version)
{
    struct utsname system = {0};
    g_strlcpy(system.release, release, sizeof system.release);
    g_strlcpy(system.version, version, sizeof system.version);
    return kernel_release_can_deadlock(&system);
}

TEST(kernels_that_can_hang_are_known_by_their_real_release)
{
    assert_true(can_deadlock("5.19.0-46-generic", "#47~22.04.1-Ubuntu SMP"));
    assert_true(can_deadlock("6.1.35", "#1 SMP"));
    assert_false(can_deadlock("6.1.36", "#1 SMP"));
    assert_true(can_deadlock("6.3.9-arch1-1", "#1 SMP"));
    assert_false(can_deadlock("6.4", ""));
    assert_true(can_deadlock("6.1.0-9-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.27-1"));
    assert_false(can_deadlock("6.1.0-28-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.119-1"));
    assert_false(can_deadlock("", ""));
}

static uint32_t offset_by_libbpf(const struct btf *btf, const char *structure, const char *member)
{
    const struct btf_type *type =
        btf__type_by_id(btf, btf__find_by_name_kind(btf, structure, BTF_KIND_STRUCT));
    for (unsigned i = 0; i < btf_vlen(type); i++)
        if (g_str_equal(btf__name_by_offset(btf, btf_members(type)[i].name_off), member))
            return btf_member_bit_offset(type, i) / 8;
    return UINT32_MAX;
}

TEST(the_kernels_layout_is_as_libbpf_reads_it)
{
    struct live_settings settings;
    struct error err;
    assert_true(kernel_layout_read(true, &settings, &err));
    struct live_layout layout = settings.layout;
    struct btf *btf = btf__load_vmlinux_btf();
    assert_int_equal(layout.event_id, offset_by_libbpf(btf, "perf_event", "id"));
    assert_int_equal(layout.pid_numbers, offset_by_libbpf(btf, "pid", "numbers"));
    assert_int_equal(layout.number_bytes, 16);
    assert_int_equal(settings.trace.layout.node_id, offset_by_libbpf(btf, "kernfs_node", "id"));

    uint32_t size = 0;
    const uint8_t *bytes = btf__raw_data(btf, &size);
    assert_false(kernel_layout_parse(bytes, size / 2, false, &settings, &err));
    btf__free(btf);
}
