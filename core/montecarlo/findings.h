/* findings.h: what the draws so far say, and whether to believe it. */
#pragma once

#include "core/base/warning.h"
#include "core/montecarlo/drawing.h"
#include "core/montecarlo/scouts.h"

typedef struct {
    const drawing *drawing; /* with at least one round */
    const sampler_tuning *tuning;
    const scout_report *scouts;
    double unresolved; /* as in learning.h */
} evidence;

typedef struct {
    pooled value; /* as the tallies have it */
    double standard_error;
    double plain_sd;  /* of the integrand under the variables' own laws */
    double rounding;  /* a spread of values that arithmetic alone could explain */
    bool is_constant; /* within that, in every stratum */
} findings;

findings findings_of(const evidence *e);

typedef enum { TRUST_FULL, TRUST_NOT_YET, TRUST_NEVER } trust;

/* Warns of each reason for doubt. TRUST_NEVER means that more draws would not help. */
trust findings_judge(const evidence *e, const findings *found, warnings *w);
