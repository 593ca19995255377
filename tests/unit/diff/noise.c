#include "unit.h"

#include "diff/noise.h"

static const double ones[] = {1, 1, 1, 1, 1};
static const double fine[] = {1e-6, 1e-6, 1e-6, 1e-6, 1e-6};

static double chance_of_counts(double base, double new)
{
    return noise_test((struct observations[]){{&base, ones, 1}, {&new, ones, 1}}).chance;
}

TEST(samples_are_judged_by_the_binomial_tail)
{
    assert_float_equal(chance_of_counts(0, 10), 2.0 / 1024, 1e-7);
    assert_float_equal(chance_of_counts(8, 2), 2.0 * (1 + 10 + 45) / 1024, 1e-7);
    assert_float_equal(chance_of_counts(0, 0), 1, 1e-7);
    /* 1.96 standard deviations */
    assert_float_equal(chance_of_counts(5e7 - 9800, 5e7 + 9800), 0.05, 1e-4);
}

TEST(runs_are_judged_by_students_distribution)
{
    /* The means differ by 2.306 standard errors, which is the 5% point at 8 degrees of freedom. */
    const double base[] = {8, 9, 10, 11, 12};
    const double new[] = {10.306, 11.306, 12.306, 13.306, 14.306};
    struct difference d = noise_test((struct observations[]){{base, fine, 5}, {new, fine, 5}});
    assert_float_equal(d.chance, 0.05, 1e-4);
    assert_float_equal(noise_margin(&d, 0.05), 2.306, 2e-3);
}
