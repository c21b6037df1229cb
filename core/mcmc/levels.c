#include "core/mcmc/levels.h"

#include "core/base/log_add.h"
#include "core/mcmc/moments.h"

#include <stdlib.h>

enum { SLOT_BITS = 13, SLOTS = 1 << SLOT_BITS, MOST_LEVELS = 5000, BINS = 4096, SHOWN_BINS = 256 };
/* Energies closer than this share of their bounds differ only by the rounding of a running sum. */
static const double ROUNDING = 0x1p-36;

/* The count is in units of the first draw's weight. */
typedef struct {
    double energy, log_weight, count;
} level;

typedef struct {
    int count; /* past MOST_LEVELS, only the bins are kept up */
    level slots[SLOTS];
    moments bins[BINS], base;
} chain_levels;

struct levels {
    const target *target;
    energy_range range;
    double grain, bin_width;
    int chains;
    energy_level *shown;
    chain_levels of[];
};

levels *levels_new(const ensemble *e) {
    int chains = e->setup.chains;
    levels *l = calloc(1, sizeof *l + (size_t)chains * sizeof *l->of);
    energy_level *shown = calloc((size_t)chains * (MOST_LEVELS + 1), sizeof *shown);
    if (!l || !shown) {
        free(l);
        free(shown);
        return NULL;
    }
    double range = e->energies.ceiling - e->energies.floor;
    l->target = e->target;
    l->range = e->energies;
    l->grain = fmax(ROUNDING * range + 0x1p-50 * fabs(l->range.floor), 1e-300);
    l->bin_width = fmax(range / BINS, 1e-300);
    l->chains = chains;
    l->shown = shown;
    return l;
}

void levels_add(levels *l, int chain, const replica *at, double log_weight) {
    chain_levels *c = &l->of[chain];
    double energy = at->energy, height = fmax(0, energy - l->range.floor);
    moments_add(&c->base, log_weight, 0);
    log_weight -= at->log_base;
    bool outside = energy < l->range.floor || energy > l->range.ceiling;
    if (energy == INFINITY || (l->target->has_reals && outside)) return;
    moments_add(&c->bins[(int)fmin(BINS - 1, height / l->bin_width)], log_weight, energy);
    if (c->count > MOST_LEVELS || l->target->has_reals) return;
    uint64_t slot = (uint64_t)(height / l->grain + 0.5) * 0x9e3779b97f4a7c15 >> (64 - SLOT_BITS);
    while (c->slots[slot].count > 0 && fabs(c->slots[slot].energy - energy) > l->grain) {
        slot = (slot + 1) % SLOTS;
    }
    if (c->slots[slot].count == 0) {
        c->slots[slot] = (level){energy, log_weight, 0};
        c->count++;
    }
    c->slots[slot].count += exp(log_weight - c->slots[slot].log_weight);
}

static int by_energy(const void *a, const void *b) {
    double left = ((const energy_level *)a)->energy, right = ((const energy_level *)b)->energy;
    return (left > right) - (left < right);
}

/* Returns how many there are; or above MOST_LEVELS if too many. */
static int list_levels(levels *l) {
    int count = 0, distinct = 0;
    for (int chain = 0; chain < l->chains; chain++) {
        if (l->of[chain].count > MOST_LEVELS) return MOST_LEVELS + 1;
        for (int slot = 0; slot < SLOTS; slot++) {
            level one = l->of[chain].slots[slot];
            if (one.count > 0)
                l->shown[count++] = (energy_level){one.energy, one.log_weight + log(one.count)};
        }
    }
    qsort(l->shown, (size_t)count, sizeof *l->shown, by_energy);
    for (int i = 0; i < count; i++) {
        if (distinct && l->shown[i].energy - l->shown[distinct - 1].energy <= l->grain) {
            l->shown[distinct - 1].log_count =
                log_add(l->shown[distinct - 1].log_count, l->shown[i].log_count);
        } else {
            l->shown[distinct++] = l->shown[i];
        }
    }
    return distinct;
}

static double log_total(const levels *l, int first_bin, int bins) {
    double total = -INFINITY;
    for (int bin = first_bin; bin < first_bin + bins && bin < BINS; bin++) {
        for (int chain = 0; chain < l->chains; chain++) {
            total = log_add(total, moments_log_total(&l->of[chain].bins[bin]));
        }
    }
    return total;
}

static int list_bins(levels *l) {
    int low = 0, high = BINS - 1, count = 0;
    while (low < high && log_total(l, low, 1) == -INFINITY) low++;
    while (low < high && log_total(l, high, 1) == -INFINITY) high--;
    int width = (high - low) / SHOWN_BINS + 1;
    for (int bin = low; bin <= high; bin += width) {
        double middle = l->range.floor + (bin + width / 2.0) * l->bin_width;
        l->shown[count] = (energy_level){middle, log_total(l, bin, width)};
        count += l->shown[count].log_count > -INFINITY;
    }
    return count;
}

void levels_report(levels *l, normalize_answer *answer) {
    int count = list_levels(l);
    answer->levels_are_binned = count > MOST_LEVELS || l->target->has_reals;
    if (answer->levels_are_binned) count = list_bins(l);
    double total = -INFINITY;
    for (int i = 0; i < l->chains; i++) total = log_add(total, moments_log_total(&l->of[i].base));
    for (int i = 0; i < count; i++) l->shown[i].log_count += l->target->log_base_mass - total;
    answer->levels = l->shown;
    answer->level_count = count;
}

void levels_transfer(levels *l, archive *a) {
    ARCHIVE_ARRAY(a, l->of, l->chains);
    for (int chain = 0; chain < l->chains; chain++) {
        int used = 0;
        for (int slot = 0; slot < SLOTS; slot++) used += l->of[chain].slots[slot].count > 0;
        archive_require(a, used == l->of[chain].count && used <= MOST_LEVELS + 1);
    }
}

void levels_free(levels *l) {
    if (l) free(l->shown);
    free(l);
}
