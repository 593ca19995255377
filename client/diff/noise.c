#include "diff/noise.h"

#include <math.h>

enum {
    MAX_TERMS = 100000
};

/* With this many degrees of freedom, Student's distribution is the normal one. */
#define NORMAL_FREEDOM 1e4

static double log_gamma(double x)
{
    int sign;
    return lgamma_r(x, &sign);
}

static double off_zero(double x)
{
    return fabs(x) < 1e-300 ? 1e-300 : x;
}

/* The regularized incomplete beta function, as a continued fraction by Lentz's method. That
 * converges fast below the distribution's mean; above it, the mirror image does. */
static double incomplete_beta(double x, double a, double b)
{
    if (x <= 0 || x >= 1)
        return x > 0;
    bool is_mirrored = x > (a + 1) / (a + b + 2);
    double p = is_mirrored ? b : a;
    double q = is_mirrored ? a : b;
    x = is_mirrored ? 1 - x : x;

    double fraction = 1;
    double upper = 1;
    double lower = 0;
    for (int i = 1; i < MAX_TERMS; i++) {
        double m = floor(i / 2.0);
        double term = x * (i % 2 ? -(p + m) * (p + q + m) : m * (q - m)) / ((p + i - 1) * (p + i));
        upper = off_zero(1 + term / upper);
        lower = 1 / off_zero(1 + term * lower);
        fraction *= upper * lower;
        if (fabs(upper * lower - 1) < 1e-10)
            break;
    }
    double front = exp(log_gamma(p + q) - log_gamma(p) - log_gamma(q) + p * log(x) + q * log1p(-x));
    double tail = CLAMP(front / p / fraction, 0, 1);
    return is_mirrored ? 1 - tail : tail;
}

static double student_chance(double t, double freedom)
{
    return incomplete_beta(freedom / (freedom + t * t), freedom / 2, 0.5);
}

struct moments {
    double mean;
    double variance; /* between runs; 0 for a single one */
    double n_samples;
    double exposure; /* the samples that a cost of 1 in each run would give */
};

static struct moments moments_of(const struct observations *side)
{
    struct moments m = {0};
    for (size_t i = 0; i < side->n_runs; i++) {
        m.mean += side->costs[i] / (double)side->n_runs;
        m.n_samples += side->costs[i] / side->quanta[i];
        m.exposure += 1 / side->quanta[i];
    }
    for (size_t i = 0; side->n_runs > 1 && i < side->n_runs; i++)
        m.variance += pow(side->costs[i] - m.mean, 2) / (double)(side->n_runs - 1);
    return m;
}

/* With no change, each sample falls on a side in proportion to that side's exposure. The exact
 * binomial tail stays true for a handful of samples, and for sides taken at different rates. */
static double sampling_chance(const struct moments m[N_SIDES])
{
    bool grew = m[SIDE_NEW].mean > m[SIDE_BASE].mean;
    const struct moments *more = &m[grew ? SIDE_NEW : SIDE_BASE];
    const struct moments *less = &m[grew ? SIDE_BASE : SIDE_NEW];
    if (more->n_samples <= 0)
        return 1;
    double share = more->exposure / (more->exposure + less->exposure);
    return fmin(1, 2 * incomplete_beta(share, more->n_samples, less->n_samples + 1));
}

/* Welch's, except that a side with one run is taken to vary as the other does. */
static double spread_between_runs(const struct observations sides[N_SIDES],
                                  const struct moments m[N_SIDES], double *freedom)
{
    double n_base = (double)sides[SIDE_BASE].n_runs;
    double n_new = (double)sides[SIDE_NEW].n_runs;
    double of_base = m[n_base > 1 ? SIDE_BASE : SIDE_NEW].variance / n_base;
    double of_new = m[n_new > 1 ? SIDE_NEW : SIDE_BASE].variance / n_new;
    double variance = of_base + of_new;
    *freedom = n_base + n_new - 2;
    if (n_base > 1 && n_new > 1 && variance > 0)
        *freedom = 1 / (pow(of_base / variance, 2) / (n_base - 1) +
                        pow(of_new / variance, 2) / (n_new - 1));
    return sqrt(variance);
}

struct difference noise_test(const struct observations sides[N_SIDES])
{
    struct moments m[] = {moments_of(&sides[SIDE_BASE]), moments_of(&sides[SIDE_NEW])};
    struct difference d = {
        .means = {m[SIDE_BASE].mean, m[SIDE_NEW].mean},
        .error = sqrt(m[SIDE_BASE].mean / m[SIDE_BASE].exposure +
                      m[SIDE_NEW].mean / m[SIDE_NEW].exposure),
        .chance = sampling_chance(m),
    };
    double spread = spread_between_runs(sides, m, &d.freedom);
    if (spread > 0) {
        double t = (d.means[SIDE_NEW] - d.means[SIDE_BASE]) / spread;
        d.chance = fmax(d.chance, student_chance(t, d.freedom));
    }
    if (spread < d.error / 2)
        d.freedom = 0;
    d.error = fmax(d.error, spread);
    return d;
}

static double freedom_of(const struct difference *difference)
{
    return difference->freedom > 0 ? difference->freedom : NORMAL_FREEDOM;
}

double noise_margin(const struct difference *difference, double chance)
{
    double low = 0;
    double high = 1e4;
    while (high - low > 1e-3) {
        double t = (low + high) / 2;
        *(student_chance(t, freedom_of(difference)) > chance ? &low : &high) = t;
    }
    return high * difference->error;
}

double noise_log_likelihood(const struct difference *difference)
{
    double t = (difference->means[SIDE_NEW] - difference->means[SIDE_BASE]) / difference->error;
    return -(freedom_of(difference) + 1) / 2 * log1p(t * t / freedom_of(difference));
}
