/* gate.c: how often the gate is right, in seeded trials. docs/diff.md describes their model. */
#include "unit.h"

#include <math.h>
#include <stdio.h>

#include "diff/judgement.h"

enum {
    N_TRIALS = 1000,
    N_FUNCTIONS = 100,
};

#define GATE 0.05

struct model {
    size_t n_runs;
    double n_samples;      /* in a run of the base */
    double new_rate;       /* of sampling, against the base's */
    double run_noise;      /* the spread of a factor that all of a run's functions share */
    double function_noise; /* and of one that each has to itself */
};

static const struct model sampling_only = {1, 20000, 1, 0, 0};
static const struct model other_rate = {1, 100000, 0.2, 0, 0};
static const struct model quiet_machine = {5, 10000, 1, 0.015, 0.03};
static const struct model busy_machine = {5, 10000, 1, 0.15, 0.03};

enum change {
    NONE,
    ONE_SLOWER, /* any one function, by 10% of the total */
    ALL_SLOWER, /* by 10% */
    ONE_FASTER, /* the hottest, by half */
};

static double normal(GRand *rand)
{
    return sqrt(-2 * log(1 - g_rand_double(rand))) * cos(2 * G_PI * g_rand_double(rand));
}

static double poisson(GRand *rand, double mean)
{
    if (mean > 30)
        return fmax(0, round(mean + sqrt(mean) * normal(rand)));
    int count = 0;
    double product = g_rand_double(rand);
    for (double least = exp(-mean); product > least; count++)
        product *= g_rand_double(rand);
    return count;
}

/* Shares fall off as in Zipf's law, from 19% down to 0.2%. */
static double true_cost(size_t function, enum change change, size_t chosen)
{
    double share = 1 / (5.187 * (double)(function + 1));
    return change == ALL_SLOWER                         ? share * 1.1
           : change == ONE_SLOWER && function == chosen ? share + 0.1
           : change == ONE_FASTER && function == 0      ? share / 2
                                                        : share;
}

static struct ledger *record(GRand *rand, struct model model, enum change change)
{
    struct ledger *ledger = ledger_new(N_FUNCTIONS, (size_t[]){model.n_runs, model.n_runs});
    size_t chosen = (size_t)g_rand_int_range(rand, 0, N_FUNCTIONS);
    for (size_t run = 0; run < ledger->width; run++) {
        bool is_new = ledger_side_of(ledger, run) == SIDE_NEW;
        double pace = exp(model.run_noise * normal(rand));
        double quantum = 1 / (model.n_samples * (is_new ? model.new_rate : 1));
        ledger->quanta[run] = quantum;
        for (size_t i = 0; i < N_FUNCTIONS; i++) {
            double cost = true_cost(i, is_new ? change : NONE, chosen) * pace *
                          exp(model.function_noise * normal(rand));
            ledger->totals[run] += ledger_row(ledger, i)[run] =
                poisson(rand, cost / quantum) * quantum;
        }
    }
    return ledger;
}

static bool fails(const struct ledger *ledger)
{
    g_autoptr(GArray) rows = g_array_new(false, true, sizeof(struct comparison_row));
    struct comparison c = {.gate = GATE, .rows = g_array_set_size(rows, N_FUNCTIONS)};
    judgement_state(ledger, &c);
    judgement_pass(ledger, &c);
    return c.exceeds_gate;
}

static int count_failures(struct model model, enum change change)
{
    int n_failures = 0;
    for (guint32 seed = 0; seed < N_TRIALS; seed++) {
        g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
        OWNED(ledger) ledger = record(rand, model, change);
        n_failures += fails(ledger);
    }
    printf("%d of %d fail\n", n_failures, N_TRIALS);
    return n_failures;
}

#define assert_rarely_fails(model, change)                                                         \
    assert_in_range(count_failures(model, change), 0, N_TRIALS / 100)
#define assert_nearly_always_fails(model, change)                                                  \
    assert_in_range(count_failures(model, change), N_TRIALS - N_TRIALS / 100, N_TRIALS)

TEST(one_run_a_side_is_enough_where_sampling_is_the_only_noise)
{
    assert_rarely_fails(sampling_only, NONE);
    assert_nearly_always_fails(sampling_only, ONE_SLOWER);
    assert_nearly_always_fails(sampling_only, ALL_SLOWER);
}

TEST(sides_may_be_sampled_at_different_rates)
{
    assert_rarely_fails(other_rate, NONE);
    assert_nearly_always_fails(other_rate, ONE_SLOWER);
}

TEST(five_runs_on_a_quiet_machine_show_any_regression)
{
    assert_rarely_fails(quiet_machine, NONE);
    assert_nearly_always_fails(quiet_machine, ONE_SLOWER);
    assert_nearly_always_fails(quiet_machine, ALL_SLOWER);
}

TEST(five_runs_on_a_busy_machine_show_a_slower_function)
{
    assert_rarely_fails(busy_machine, NONE);
    assert_nearly_always_fails(busy_machine, ONE_SLOWER);
}

TEST(a_faster_function_does_not_make_the_rest_look_slower)
{
    assert_rarely_fails(busy_machine, ONE_FASTER);
}
