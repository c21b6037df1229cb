/* survey.h: what can be learned of a posterior before any chain runs. It climbs from starts near
 * and far, fits a normal law at each summit, and keeps those that have weight and that a valley
 * parts from the others. */
#pragma once

#include "core/model/law.h"

enum { SURVEY_MOST_MODES = 30 };

typedef struct {
    double peak, log_mass;
    bool is_component; /* of a mixture: the peak and the mass are that component's alone */
    bool trusty;       /* the normal law is near enough for a chain to start from it */
} mode_facts;

typedef struct {
    mixture modes; /* once done, the heaviest is first */
    double *anchor;
    double *climbed; /* the reals at `highest` */
    struct {
        bool done, has_anchor;
        int components;             /* that have been looked at */
        int starts, starts_at_news; /* the second: when the modes last grew in number */
        double evaluations;
        double highest; /* of all climbs, whether or not they reached a summit */
        mode_facts facts[SURVEY_MOST_MODES];
    } at;
} survey;

survey survey_new(const model *m, arena *memory);
/* A few milliseconds more of it. Fails for a density that has no finite integral: see tails.h. */
bool survey_step(survey *s, law *l, bool whole_integral, rng *r, fault *f);
/* The mode that a chain should start at, or NULL for a random start. */
const mixture_part *survey_start(const survey *s, int chain);
/* Whether there are many modes, and likely more than were found. */
bool survey_lacks_modes(const survey *s);
void survey_copy(survey *to, const survey *from);
void survey_transfer(survey *s, archive *a);
