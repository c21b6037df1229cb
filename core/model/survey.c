#include "core/model/survey.h"

#include "core/model/chance.h"
#include "core/model/starts.h"
#include "core/model/summit.h"
#include "core/model/tails.h"

#include <string.h>

enum {
    FEWEST_IN_VAIN = 2,
    FEWEST_STARTS = 5,
    USUAL_STARTS = 10,
    MOST_STARTS = 600,
    GUESSES_A_START = 30,
    VALLEY_POINTS = 12
};
enum { LARGE_DIMENSION = 1000, MODES_WHEN_LARGE = 4, POINTS_AT_A_MODE = 8, MOST_LOCKED = 64 };
/* A survey takes a small part of what the shortest sampling will. */
static const double USUAL_EVALUATIONS = 800, LEAST_SECONDS = 4e-4, MOST_FRACTION = 0.1;
static const double STEP_SECONDS = 2e-3, MOST_SECONDS = 0.5;
enum { PATIENCE = 4, MANY_MODES = 6 };
/* In units of log density: a valley that a chain seldom crosses, and a mode too light to count. */
static const double DEEP_VALLEY = 3.5, NEGLIGIBLE = 10;
/* In standard deviations, squared. */
static const double SAME_PLACE = 1, OUT_OF_REACH = 36;
static const double RADII[] = {6, 20, 4, 60, 10, 200, 2000}, WIDEST_TRANSFORMED = 5;

survey survey_new(const model *m, arena *memory) {
    return (survey){.modes = {.model = m, .memory = memory},
                    .anchor = ARENA_ARRAY(memory, double, m->length),
                    .climbed = ARENA_ARRAY(memory, double, m->dimension),
                    .at.highest = -INFINITY};
}

typedef enum { AS_STAN, ON_THE_DIAGONAL, FAR_OUT, MIRRORED, AROUND_THE_MODE, STYLES } start_style;

/* `bends` is not 0 for a coordinate that is transformed, and so is at its extremes much sooner. In
 * many dimensions a random start is in the widest basin; but modes are mostly there by symmetry, or
 * differ by a shift of everything, so some starts keep to those lines. */
static void guess_start(const survey *s, const double *bends, rng *r, double *point) {
    const model *m = s->modes.model;
    start_style style = (start_style)(s->at.starts % STYLES);
    int round = s->at.starts / STYLES;
    double radius = RADII[round % (int)(sizeof RADII / sizeof *RADII)], common = random_signed(r);
    start_guess(m, r, point);
    if (style == AS_STAN) return;
    const mixture_part *mode =
        s->modes.count ? &s->modes.parts[rng_below(r, s->modes.count)] : NULL;
    double share = round == 0 ? 1 : rng_uniform(r);
    for (int i = 0; i < m->dimension; i++) {
        double most = bends[i] != 0 ? WIDEST_TRANSFORMED : INFINITY;
        if (style == ON_THE_DIAGONAL) {
            point[i] = bends[i] != 0 ? point[i] : radius * common + point[i] / 8;
        } else if (style == FAR_OUT || !mode) {
            point[i] = fmin(radius, most) * random_signed(r);
        } else if (style == MIRRORED) {
            bool flips = bends[i] == 0 && rng_uniform(r) < share;
            point[i] = (flips ? -1 : 1) * mode->centre[i] + mode->frame.scales[i] * point[i];
        } else {
            point[i] =
                mode->centre[i] + fmin(radius * mode->frame.scales[i], most) * random_signed(r);
        }
    }
}

/* Whether the integers that differ from `goal` cannot get there one at a time, above `floor`. Very
 * many are labels that follow the reals, and are taken to get there. */
static bool integers_are_locked(summit *found, const double *goal, double floor) {
    law *l = found->law;
    const model *m = l->model;
    double *point = found->probe.point;
    int left = 0;
    position_copy(m, &found->probe, &found->top);
    for (int i = m->dimension; i < m->length; i++) left += point[i] != goal[i];
    if (left > MOST_LOCKED) return false;
    for (int before = left + 1; left > 1 && left < before;) {
        before = left;
        for (int i = m->dimension; i < m->length; i++) {
            if (point[i] == goal[i]) continue;
            point[i] = goal[i];
            law_value(l, &found->probe);
            if (found->probe.height < floor) point[i] = found->top.point[i];
            left -= point[i] == goal[i];
        }
    }
    return left > 1;
}

static bool is_parted(const survey *s, summit *found, int known) {
    law *l = found->law;
    const model *m = l->model;
    const mixture_part *mode = &s->modes.parts[known];
    const double *top = found->top.point;
    double square = metric_square_distance(&mode->frame, top, mode->centre, l->scratch);
    double floor = fmin(found->top.height, s->at.facts[known].peak) - DEEP_VALLEY;
    for (int i = m->dimension; i < m->length; i++) {
        if (top[i] == mode->centre[i]) continue;
        return square > OUT_OF_REACH + m->dimension ||
               integers_are_locked(found, mode->centre, floor - DEEP_VALLEY - square / 2);
    }
    if (square < SAME_PLACE) return false;
    position_copy(m, &found->probe, &found->top);
    for (int k = 0; k < VALLEY_POINTS; k++) {
        /* Closer together at the ends, where a narrow mode has its valley. */
        double share = (1 - cos(M_PI * (k + 1) / (VALLEY_POINTS + 1))) / 2;
        for (int i = 0; i < m->dimension; i++) {
            found->probe.point[i] = top[i] + share * (mode->centre[i] - top[i]);
        }
        law_value(l, &found->probe);
        if (found->probe.height < floor) return true;
    }
    return false;
}

/* A spike on a broad hill has no valley around it, and yet a chain seldom gets on or off it. */
static bool differs_in_size(const survey *s, const summit *found, int known) {
    double ratio = metric_log_determinant(&found->frame) -
                   metric_log_determinant(&s->modes.parts[known].frame);
    return fabs(ratio) > DEEP_VALLEY + sqrt(found->frame.dimension);
}

/* A known mode that a chain can walk to from this summit, or -1. */
static int neighbour_of(const survey *s, summit *found, bool measured) {
    for (int k = 0; k < s->modes.count; k++) {
        if (measured && s->at.facts[k].is_component && differs_in_size(s, found, k)) continue;
        if (!is_parted(s, found, k)) return k;
    }
    return -1;
}

static void swap_modes(survey *s, int a, int b) {
    mixture_part part = s->modes.parts[a];
    mode_facts facts = s->at.facts[a];
    s->modes.parts[a] = s->modes.parts[b];
    s->at.facts[a] = s->at.facts[b];
    s->modes.parts[b] = part;
    s->at.facts[b] = facts;
    s->modes.parts[a].guide = a;
    s->modes.parts[b].guide = b;
}

/* Keeps the modes in order of mass. The new one replaces its neighbour, if it is the heavier. */
static void add_mode(survey *s, summit *found, bool is_component) {
    int rival = neighbour_of(s, found, true);
    mixture *modes = &s->modes;
    const model *m = modes->model;
    int most = m->dimension > LARGE_DIMENSION ? MODES_WHEN_LARGE : SURVEY_MOST_MODES;
    if (rival < 0 && modes->count == most) rival = most - 1;
    if (rival >= 0) {
        if (s->at.facts[rival].log_mass >= found->log_mass) return;
        for (modes->count--; rival < modes->count; rival++) swap_modes(s, rival, rival + 1);
    }
    mixture_part *part = mixture_open(modes);
    if (!part) return;
    memcpy(part->centre, found->top.point, (size_t)m->length * sizeof(double));
    metric_copy(&part->frame, &found->frame);
    mixture_count_integers(modes, part, part->centre, POINTS_AT_A_MODE);
    mixture_close(modes, part);
    int k = modes->count - 1;
    bool trusty = found->weight_error < 3 + sqrt(m->dimension);
    s->at.facts[k] = (mode_facts){found->top.height, found->log_mass, is_component, trusty};
    for (; k > 0 && s->at.facts[k - 1].log_mass < found->log_mass; k--) swap_modes(s, k - 1, k);
    while (s->at.facts[modes->count - 1].log_mass < s->at.facts[0].log_mass - NEGLIGIBLE) {
        modes->count--;
    }
}

static bool is_worth_measuring(const survey *s, summit *found) {
    if (s->modes.count == 0) return true;
    /* To make up for this, a mode would have to be 20 times as wide in every direction. */
    double hopeless = s->at.facts[0].peak - 2 * NEGLIGIBLE - 3 * s->modes.model->dimension;
    if (found->top.height < hopeless) return false;
    int known = neighbour_of(s, found, false);
    return known < 0 || found->top.height > s->at.facts[known].peak + 1;
}

static void explore(survey *s, summit *found, const double *bends, rng *r) {
    law *l = found->law;
    found->top.height = -INFINITY;
    for (int guess = 0; guess < GUESSES_A_START && found->top.height == -INFINITY; guess++) {
        guess_start(s, bends, r, found->top.point);
        if (s->at.starts == 0)
            memcpy(found->top.point, s->anchor, l->model->length * sizeof(double));
        law_gradient(l, &found->top);
    }
    s->at.starts++;
    if (found->top.height == -INFINITY) return;
    const mixture_part *best = s->modes.count && s->at.facts[0].trusty ? &s->modes.parts[0] : NULL;
    summit_climb(found, best ? &best->frame : NULL, best ? best->centre : NULL);
    if (is_worth_measuring(s, found) && summit_measure(found, r)) {
        int before = s->modes.count;
        add_mode(s, found, false);
        if (s->modes.count > before) s->at.starts_at_news = s->at.starts;
    }
    if (found->top.height <= s->at.highest) return;
    s->at.highest = found->top.height;
    memcpy(s->climbed, found->top.point, (size_t)l->model->dimension * sizeof(double));
}

static void explore_component(survey *s, summit *found, rng *r) {
    law *l = found->law;
    evaluator_focus(l->evaluator, s->at.components++);
    memcpy(found->top.point, s->anchor, (size_t)l->model->length * sizeof(double));
    law_gradient(l, &found->top);
    if (found->top.height > -INFINITY) summit_climb(found, NULL, NULL);
    bool has_summit = found->top.height > -INFINITY && summit_measure(found, r);
    evaluator_focus(l->evaluator, WHOLE_DENSITY);
    if (has_summit) add_mode(s, found, true);
}

static bool still_finds_modes(const survey *s) {
    return s->modes.count > 1 && s->at.starts < PATIENCE * s->at.starts_at_news;
}

bool survey_lacks_modes(const survey *s) {
    return s->modes.count == SURVEY_MOST_MODES ||
           (s->modes.count >= MANY_MODES && still_finds_modes(s));
}

static bool has_seen_enough(const survey *s, const law *l) {
    if (run_fraction(l->run, 0) > MOST_FRACTION) return true;
    /* Each order of a mixture's components is a mode, and the last ones take many starts. */
    if (still_finds_modes(s) && s->modes.count < SURVEY_MOST_MODES &&
        s->at.evaluations * l->model->gradient_seconds < MOST_SECONDS) {
        return false;
    }
    double allowed = fmax(USUAL_EVALUATIONS, LEAST_SECONDS / l->model->gradient_seconds);
    double modes = sqrt(fmax(1, s->modes.count)); /* where there are some, there are more */
    /* In a hierarchy every climb may end in a funnel, and each costs as much as a short warm-up. */
    bool in_vain = s->modes.count == 0 && l->model->facts->effect_seconds > 0;
    int fewest = in_vain ? FEWEST_IN_VAIN : FEWEST_STARTS;
    return s->at.starts >= MOST_STARTS * modes ||
           (s->at.starts >= fewest &&
            s->at.evaluations >= allowed * modes * (s->at.starts < USUAL_STARTS ? 1.5 : 1));
}

static bool check_tails(const survey *s, summit *scratch, bool whole_integral, rng *r, fault *f) {
    const mixture_part *mode = s->modes.count ? &s->modes.parts[0] : NULL;
    tail_view view = {s->anchor, mode, s->climbed, s->at.facts[0].log_mass - NEGLIGIBLE,
                      whole_integral};
    bool is_plain = !whole_integral && s->modes.count == 1 && s->at.facts[0].trusty;
    return tails_check(scratch->law, view, r, &scratch->top, &scratch->probe, f) &&
           (!mode || ridge_check(scratch, mode, s->at.facts[0].peak, f)) &&
           (is_plain || needles_check(scratch, view, s->at.highest, f));
}

static bool work(survey *s, summit *found, double *bends, bool whole_integral, rng *r, fault *f) {
    law *l = found->law;
    const model *m = l->model;
    if (!s->at.has_anchor) {
        fault ignored; /* a chain's own start will say why, unless it is given one */
        s->at.has_anchor = start_find(l, NULL, NULL, r, &found->top, &ignored);
        memcpy(s->anchor, found->top.point, (size_t)m->length * sizeof(double));
    }
    s->at.done = !s->at.has_anchor || m->dimension == 0;
    if (s->at.done) return true;
    evaluator_gradient(l->evaluator, s->anchor, 0, 1, bends);
    for (double spent = 0; spent * m->gradient_seconds < STEP_SECONDS && !has_seen_enough(s, l);) {
        uint64_t before = l->evaluations;
        if (s->at.components < m->facts->component_count) {
            explore_component(s, found, r);
        } else {
            explore(s, found, bends, r);
        }
        spent += (double)(l->evaluations - before);
        s->at.evaluations += (double)(l->evaluations - before);
    }
    s->at.done = has_seen_enough(s, l);
    return !s->at.done || check_tails(s, found, whole_integral, r, f);
}

bool survey_step(survey *s, law *l, bool whole_integral, rng *r, fault *f) {
    arena memory = {0};
    summit found = summit_new(l, &memory);
    double *bends = ARENA_ARRAY(&memory, double, l->model->dimension);
    bool sound = memory.failed ? fault_no_memory(f) : work(s, &found, bends, whole_integral, r, f);
    arena_free(&memory);
    return sound && (!s->modes.memory->failed || fault_no_memory(f));
}

const mixture_part *survey_start(const survey *s, int chain) {
    if (s->modes.count > 1) return &s->modes.parts[chain % s->modes.count];
    /* A funnel has no summit, so a lesser one may be all that was found. */
    bool is_highest = s->modes.count == 1 && s->at.facts[0].peak > s->at.highest - NEGLIGIBLE;
    return is_highest && s->at.facts[0].trusty ? &s->modes.parts[0] : NULL;
}

void survey_copy(survey *to, const survey *from) {
    to->at = from->at;
    memcpy(to->anchor, from->anchor, (size_t)to->modes.model->length * sizeof(double));
    memcpy(to->climbed, from->climbed, (size_t)to->modes.model->dimension * sizeof(double));
    mixture_append(&to->modes, &from->modes);
}

void survey_transfer(survey *s, archive *a) {
    ARCHIVE_VALUE(a, s->at);
    ARCHIVE_ARRAY(a, s->anchor, s->modes.model->length);
    ARCHIVE_ARRAY(a, s->climbed, s->modes.model->dimension);
    mixture_transfer(&s->modes, a);
    archive_require(a, s->modes.count <= SURVEY_MOST_MODES && s->at.starts >= 0 &&
                           s->at.components >= 0);
}
