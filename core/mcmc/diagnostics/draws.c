#include "core/mcmc/diagnostics/draws.h"

#include "core/base/rng.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

enum { LINE_VALUES = 8, FEWEST_PER_CHAIN = 128, FIRST_ROOM = 256 };

struct draws {
    int chains, columns;
    int64_t capacity;
    int64_t room;  /* for so many draws of each chain, up to `capacity` */
    int64_t pitch; /* from one column's values to the next's */
    int64_t stride;
    double *values; /* [chain][column][pitch] */
    struct {
        int64_t added;
        char apart[120]; /* each chain counts on a cache line of its own */
    } counts[];
};

int64_t draws_capacity(int chains, int columns) {
    int64_t all = DRAWS_MAX_BYTES / (int64_t)sizeof(double) / (columns > 0 ? columns : 1);
    if (all > DRAWS_MAX_KEPT) all = DRAWS_MAX_KEPT;
    if (all < DRAWS_MIN_KEPT) all = DRAWS_MIN_KEPT;
    return all / chains > FEWEST_PER_CHAIN ? all / chains : FEWEST_PER_CHAIN;
}

draws *draws_new(int chains, int columns) {
    return draws_new_for(chains, columns, draws_capacity(chains, columns));
}

draws *draws_new_for(int chains, int columns, int64_t capacity) {
    draws *d = calloc(1, sizeof *d + (size_t)chains * sizeof *d->counts);
    if (!d) return NULL;
    d->chains = chains;
    d->columns = columns;
    d->capacity = capacity;
    d->stride = 1;
    return d;
}

/* Draws number stride, 2 * stride and so on, counted from 1, are kept. */
static int64_t kept_by(const draws *d, int chain) {
    return d->counts[chain].added / d->stride;
}

static double *column_of(const draws *d, int chain, int column) {
    return d->values + ((int64_t)chain * d->columns + column) * d->pitch;
}

static bool grow(draws *d, int64_t room) {
    /* An odd number of cache lines, or the values of one row would all compete for one set. */
    int64_t pitch = ((room + LINE_VALUES - 1) / LINE_VALUES | 1) * LINE_VALUES;
    int64_t series = (int64_t)d->chains * d->columns;
    double *values = realloc(d->values, (size_t)(series * pitch + 1) * sizeof *values);
    if (!values) return false;
    for (int64_t i = series - 1; i > 0 && d->pitch > 0; i--) {
        size_t bytes = (size_t)kept_by(d, (int)(i / d->columns)) * sizeof *values;
        memmove(values + i * pitch, values + i * d->pitch, bytes);
    }
    d->values = values;
    d->pitch = pitch;
    d->room = room;
    return true;
}

static void thin(draws *d) {
    d->stride *= 2;
    for (int chain = 0; chain < d->chains; chain++) {
        int64_t kept = kept_by(d, chain);
        for (int column = 0; column < d->columns && kept > 0; column++) {
            double *values = column_of(d, chain, column);
            for (int64_t i = 0; i < kept; i++) values[i] = values[2 * i + 1];
        }
    }
}

bool draws_reserve(draws *d, int64_t total) {
    while (total / d->stride > d->capacity) thin(d);
    int64_t wanted = total / d->stride;
    if (wanted <= d->room) return true;
    /* Very wide rows, such as a million spins, are allocated only as needed. */
    int64_t room = d->room == 0 && d->columns < FIRST_ROOM ? FIRST_ROOM : 2 * d->room;
    if (room < wanted) room = wanted;
    return grow(d, room < d->capacity ? room : d->capacity);
}

void draws_add(draws *d, int chain, const double *row) {
    int64_t added = ++d->counts[chain].added;
    if (added & (d->stride - 1)) return;
    int64_t index = (added >> __builtin_ctzll((uint64_t)d->stride)) - 1;
    assert(index < d->room);
    double *first = column_of(d, chain, 0) + index;
    for (int column = 0; column < d->columns; column++) first[column * d->pitch] = row[column];
}

int draws_chains(const draws *d) {
    return d->chains;
}

int draws_columns(const draws *d) {
    return d->columns;
}

int64_t draws_added(const draws *d, int chain) {
    return d->counts[chain].added;
}

int64_t draws_kept(const draws *d) {
    int64_t kept = kept_by(d, 0);
    for (int chain = 1; chain < d->chains; chain++) {
        if (kept_by(d, chain) < kept) kept = kept_by(d, chain);
    }
    return kept;
}

int64_t draws_stride(const draws *d) {
    return d->stride;
}

const double *draws_column(const draws *d, int chain, int column) {
    return d->values ? column_of(d, chain, column) : NULL;
}

uint64_t draws_fingerprint(const double *values, size_t length) {
    uint64_t print = 0, bits;
    for (size_t i = 0; i < length; i++) {
        memcpy(&bits, &values[i], sizeof bits);
        print = (rng_rotate(print, 23) ^ bits) * 0x9e3779b97f4a7c15;
    }
    return print;
}

void draws_serialize(draws *d, archive *a) {
    int64_t room = d->room;
    ARCHIVE_VALUE(a, room);
    ARCHIVE_VALUE(a, d->stride);
    if (room > d->room && !archive_require(a, grow(d, room))) return;
    for (int chain = 0; chain < d->chains; chain++) {
        ARCHIVE_VALUE(a, d->counts[chain].added);
        int64_t kept = kept_by(d, chain);
        for (int column = 0; column < d->columns && kept > 0; column++)
            ARCHIVE_ARRAY(a, column_of(d, chain, column), kept);
    }
}

void draws_free(draws *d) {
    if (!d) return;
    free(d->values);
    free(d);
}
