/* model.h: a problem as the search sees it: alike vehicles merged, neighbour lists, and times and
 * distances as floats for vector code. The floats only propose; rules.h decides. Their limits are
 * a little loose, so that rounding hides no route that is allowed. */
#pragma once

#include "core/vrp/rules.h"

/* What a problem uses. The search is compiled apart for none, and for times alone. */
enum {
    USES_TIMES = 1 << 0,
    USES_MATRICES = 1 << 1,
    USES_ANY_POINTS = 1 << 2, /* open routes, rounded times, or not Euclidean in the plane */
    USES_SKILLS = 1 << 3,
    USES_DIMENSIONS = 1 << 4, /* more than one */
    USES_PICKUPS = 1 << 5,
    USES_SHIPMENTS = 1 << 6,
    USES_LIMITS = 1 << 7, /* on tasks, travel, distance or duration; also breaks */
    USES_WINDOW_LISTS = 1 << 8,
    USES_TASK_COSTS = 1 << 9,
};

enum { VRP_NEIGHBORS = 64 };

/* A task, or a vehicle's start or end. An open end has the location `location_count`. */
typedef struct {
    float x, y, z;
    int32_t location;
    float open, close; /* the hull of its windows, from the model's origin */
} vrp_stop;

/* A matrix with a row and column of zeros for an open end. A missing road is a long one with
 * a minus sign: it is dear but takes no time, so a trial can use it until a later task mends it. */
typedef struct {
    const float *rows, *columns; /* [from * size + to] and [to * size + from]; or NULL */
} vrp_table;

/* Vehicles that are alike. */
typedef struct {
    int32_t vehicle; /* the first of them */
    int32_t count;   /* at most the number of tasks */
    bool repeats;    /* an earlier class differs only in its warm start */
    vrp_stop start, end;
    const float *work; /* by task: its service, and its setup if that is never skipped */
    vrp_table times, distances, costs;
    /* A leg's time is time_factor × its entry, or for points × slowness × its distance. */
    float time_factor, slowness;
    float per_time, per_distance, per_work, fixed;
    float max_tasks, max_travel, max_distance, max_busy; /* `busy` is travel and work */
} vrp_class;

/* A plan is better for less shortfall, and then for less cost. */
typedef struct {
    int64_t shortfall; /* the priority left out × (tasks + 1) + the required tasks left out */
    double cost;
} vrp_score;

#define VRP_NO_SCORE ((vrp_score){INT64_MAX, 0}) /* worse than any plan's */

static inline vrp_score vrp_score_add(vrp_score a, vrp_score b) {
    return (vrp_score){a.shortfall + b.shortfall, a.cost + b.cost};
}

/* Costs that differ only by rounding are equal. */
static inline bool vrp_score_is_better(vrp_score a, vrp_score b) {
    return a.shortfall != b.shortfall ? a.shortfall < b.shortfall : a.cost < b.cost * (1 - 1e-12);
}

/* The orders in which tasks are put back. */
enum { BY_DEMAND, BY_FAR, BY_NEAR, BY_WIDTH, BY_OPEN, BY_CLOSE, BY_PRIORITY, VRP_ORDERS };

/* A request is a job or a shipment, and is named by its first task. */
typedef struct {
    vrp_rules rules;
    unsigned uses;
    int32_t task_count, dimensions; /* at least one dimension */
    int32_t class_count, most_routes;
    vrp_class *classes;
    int32_t *class_of; /* by vehicle */
    vrp_stop *stops;
    int32_t *request_of;
    vrp_score *absence;       /* by request: what leaving it out adds */
    double *demand;           /* [task * dimensions + d]: its delivery; 0 if there are pickups */
    float *ranks[VRP_ORDERS]; /* by request, from 0 to 1: the least goes first */
    int32_t neighbor_count;
    int32_t *neighbors; /* [task * VRP_NEIGHBORS + k], nearest first */
    size_t table_size;
    double origin, time_scale;
    /* Between the stops' coordinates, a distance is unit × round(length - round_down). */
    float unit, round_down;
    bool rounds;
} vrp_model;

/* Check the arena for failure. */
void vrp_model_build(vrp_model *m, const vrp_problem *p, arena *memory);
/* How far apart two tasks are, there and back, in the units of the first vehicle's profile. */
double vrp_model_separation(const vrp_model *m, int32_t a, int32_t b);

/* The end of a window as a float. */
static inline float vrp_model_deadline(const vrp_model *m, double time) {
    return (float)(time - m->origin + 4e-6 * (fabs(time - m->origin) + m->time_scale));
}
