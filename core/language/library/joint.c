/* Distributions whose arguments are not taken element by element. */
#include "core/language/library/library.h"

const distribution joint_distributions[] = {
    {0},
};
