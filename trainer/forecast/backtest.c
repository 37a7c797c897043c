#include "trainer/forecast/backtest.h"

#include <stdlib.h>

#include "trainer/util/alloc.h"
#include "trainer/util/statistics.h"

/* Of the cuts that have cases: a quarter to start from, then the folds to choose and to report on.
 */
enum { START_PERCENT = 25, CHOOSING_FOLDS = 8, FOLDS = 20, RESAMPLES = 1000 };

static const float band_ends[RISK_BANDS] = {0.005F, 0.02F, 0.1F, 0.3F, 2};

struct walk {
    const struct cases *cases;
    struct scores *scores;
    struct standing *standings; /* by one method at a time */
    size_t folds[FOLDS + 1];    /* their first cuts */
};

/* The first cut whose outcome is not yet known at `cut`. */
static size_t known_at(const struct cases *c, size_t cut)
{
    const size_t gap = (size_t)((c->horizon_ms + c->spacing_ms - 1) / c->spacing_ms);
    return cut + 1 > gap ? cut + 1 - gap : 0;
}

static void find_folds(struct walk *w)
{
    const struct cases *c = w->cases;
    size_t *filled = must_alloc(c->cuts + 1, sizeof *filled), count = 0;
    for (size_t cut = 0; cut < c->cuts; cut++)
        if (c->starts[cut + 1] > c->starts[cut])
            filled[count++] = cut;
    filled[count] = c->cuts;
    const size_t start = count * START_PERCENT / 100;
    for (size_t fold = 0; fold <= FOLDS; fold++)
        w->folds[fold] = filled[start + (count - start) * fold / FOLDS];
    free(filled);
}

static bool score_folds(struct walk *w, bool sliding, bool (*should_stop)(void))
{
    const struct cases *c = w->cases;
    struct models models = {0};
    size_t fold = 0;
    for (; fold < FOLDS && !(should_stop && should_stop()); fold++) {
        const size_t first = c->starts[w->folds[fold]], end = c->starts[w->folds[fold + 1]];
        if (first < end && (sliding || !models.cases)) {
            models_free(&models);
            models_fit(&models, c, known_at(c, w->folds[fold]), sliding);
        }
        if (first < end)
            models_score(&models, c->all + first, end - first, w->scores + first);
    }
    models_free(&models);
    return fold == FOLDS;
}

/* `by_chance` is the hits that as many flags would get at random, cut by cut. */
struct tally {
    double cases, failing, flagged, hits, by_chance;
};

static void tally_add(struct tally *to, const struct tally *t)
{
    *to = (struct tally){to->cases + t->cases, to->failing + t->failing, to->flagged + t->flagged,
                         to->hits + t->hits, to->by_chance + t->by_chance};
}

static struct tally tally_cut(const struct walk *w, size_t cut, enum method method)
{
    const struct cases *c = w->cases;
    const size_t first = c->starts[cut], end = c->starts[cut + 1];
    struct tally t = {0};
    ranking_make(c->all + first, w->scores + first, end - first, method, w->standings + first);
    for (size_t i = first; i < end; i++) {
        const double weight = c->all[i].weight, flagged = weight * w->standings[i].flagged;
        tally_add(&t, &(struct tally){weight, weight * c->all[i].fails, flagged,
                                      flagged * c->all[i].fails});
    }
    t.by_chance = t.flagged * t.failing / t.cases;
    return t;
}

static struct estimate with_interval(double value, float *resampled)
{
    size_t count = 0;
    for (size_t i = 0; i < RESAMPLES; i++)
        if (!isnan(resampled[i]))
            resampled[count++] = resampled[i];
    return (struct estimate){value, quantile(resampled, count, 0.025),
                             quantile(resampled, count, 0.975)};
}

/* Cuts that are near share their failures, so the bootstrap draws blocks of two horizons. */
static struct record judge(const struct walk *w, size_t first, size_t end, enum method method,
                           struct tally *all)
{
    const struct cases *c = w->cases;
    struct tally *blocks = must_alloc(c->cuts + 1, sizeof *blocks);
    size_t count = 0;
    *all = (struct tally){0};
    for (size_t cut = first, begun = 0; cut < end; cut++) {
        if (c->starts[cut] == c->starts[cut + 1])
            continue;
        if (!count || cases_time(c, cut) - cases_time(c, begun) >= 2 * c->horizon_ms) {
            begun = cut;
            count++;
        }
        const struct tally t = tally_cut(w, cut, method);
        tally_add(&blocks[count - 1], &t);
        tally_add(all, &t);
    }
    float precisions[RESAMPLES], recalls[RESAMPLES], lifts[RESAMPLES];
    struct random random = {0};
    for (size_t i = 0; i < RESAMPLES; i++) {
        struct tally t = {0};
        for (size_t k = 0; count >= 4 && k < count; k++)
            tally_add(&t, &blocks[random_below(&random, count)]);
        precisions[i] = (float)(t.hits / t.flagged);
        recalls[i] = (float)(t.hits / t.failing);
        lifts[i] = (float)(t.hits / t.by_chance);
    }
    free(blocks);
    return (struct record){with_interval(all->hits / all->flagged, precisions),
                           with_interval(all->hits / all->failing, recalls),
                           with_interval(all->hits / all->by_chance, lifts),
                           .flagged = all->flagged};
}

/* Over all the cuts together, so it also rewards scores that rise at the times when many fail. */
static double roc_area(const struct walk *w, size_t first, size_t end, enum method method)
{
    const struct forecast_case *cases = w->cases->all + first;
    double counts[2] = {0}, places = 0;
    ranking_make(cases, w->scores + first, end - first, method, w->standings + first);
    if (method == METHOD_PARALLEL)
        return NAN; /* it has places only within a cut */
    for (size_t i = 0; i < end - first; i++) {
        counts[cases[i].fails] += cases[i].weight;
        places += cases[i].fails * (double)cases[i].weight * w->standings[first + i].place;
    }
    return 1 -
           (places * (counts[0] + counts[1]) - counts[1] * counts[1] / 2) / (counts[0] * counts[1]);
}

static size_t band_of(float place)
{
    size_t band = 0;
    while (place > band_ends[band])
        band++;
    return band;
}

/* A band that failed no more often than the next is pooled with it. */
static void find_risks(struct backtest *test, const struct walk *w, size_t first, size_t end)
{
    struct tally bands[RISK_BANDS] = {0};
    for (size_t i = first; i < end; i++) {
        const struct forecast_case *c = &w->cases->all[i];
        tally_add(&bands[band_of(w->standings[i].place)],
                  &(struct tally){c->weight, c->fails ? c->weight : 0});
    }
    for (size_t band = 0, last = 0; band < RISK_BANDS; band = ++last) {
        struct tally pooled = {0};
        double risk = -1;
        for (size_t to = band; to < RISK_BANDS; to++) {
            tally_add(&pooled, &bands[to]);
            if (pooled.failing / pooled.cases >= risk) {
                risk = pooled.failing / pooled.cases;
                last = to;
            }
        }
        for (size_t to = band; to <= last; to++)
            test->risks[to] = fmax(risk, 0);
    }
}

/* GPUs of one node that fail together are one, as are the cuts that lead up to a failure. */
static double count_incidents(const struct cases *c, size_t first, size_t end)
{
    const struct forecast_case *last = NULL;
    double count = 0;
    for (const struct forecast_case *at = c->all + first; at < c->all + end; at++) {
        count += at->fails && !(last && last->cut == at->cut &&
                                c->units[last->unit].node == c->units[at->unit].node);
        last = at->fails ? at : last;
    }
    return round(count * fmin((double)c->spacing_ms / (double)c->horizon_ms, 1));
}

/* By the low end of the lift's interval, so that a few lucky flags do not win. */
static enum method choose(const struct walk *w)
{
    enum method chosen = METHOD_COUNT;
    double best = -1;
    for (enum method method = 0; method < METHOD_COUNT; method++) {
        struct tally all;
        const struct estimate lift =
            judge(w, w->folds[0], known_at(w->cases, w->folds[CHOOSING_FOLDS]), method, &all).lift;
        const double merit = fmax(lift.low, 0) + 1e-3 * all.hits / (all.by_chance + 1);
        if (merit > best && !isnan(lift.value)) {
            best = merit;
            chosen = method;
        }
    }
    return chosen;
}

bool backtest_run(struct backtest *test, const struct cases *c, bool sliding,
                  bool (*should_stop)(void))
{
    struct walk w = {c};
    NEW(w.scores, c->count);
    NEW(w.standings, c->count);
    find_folds(&w);
    const size_t from = w.folds[CHOOSING_FOLDS], first = c->starts[from], end = c->starts[c->cuts];
    const bool done = score_folds(&w, sliding, should_stop);
    *test = (struct backtest){.chosen = choose(&w), cases_time(c, from), c->now_ms};
    test->incidents = c->count ? count_incidents(c, first, end) : 0;
    for (enum method method = 0; done && method < METHOD_COUNT; method++) {
        struct tally all;
        test->records[method] = judge(&w, from, c->cuts, method, &all);
        test->rate = all.failing / all.cases;
        if (method == test->chosen)
            find_risks(test, &w, first, end);
        test->records[method].roc_area = first < end ? roc_area(&w, first, end, method) : NAN;
    }
    free(w.scores);
    free(w.standings);
    return done;
}

double backtest_risk(const struct backtest *test, float place)
{
    return test->risks[band_of(place)];
}
