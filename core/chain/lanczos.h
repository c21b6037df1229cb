/* lanczos.h: the gap of a reversible class that is too large for all its eigenvalues to be found.
 */
#pragma once

#include "core/chain/subchain.h"

/* For the only recurrent class. OUTCOME_TOO_COSTLY if it is not reversible, or is too slow. */
outcome lanczos_gap(const subchain *s, arena *memory, double *gap);
