#include "core/mcmc/pairing.h"

#include <stdio.h>

static bool refuse_kernel(kernel_kind asked, const char *what, unsigned allowed, fault *f) {
    char list[128] = "auto";
    size_t used = 4;
    for (int kind = KERNEL_AUTO + 1; kind < KERNEL_COUNT; kind++) {
        if (!(allowed & KERNEL_BIT(kind))) continue;
        used += (size_t)snprintf(list + used, sizeof list - used, ", %s", kernel_names[kind]);
    }
    return fault_invalid(f, "/kernel", "kernel %s does not go with %s; use one of %s",
                         kernel_names[asked], what, list);
}

bool pairing_choose(const target *t, weighting under, kernel_kind asked, double beta,
                    kernel_kind *chosen, fault *f) {
    if (t->fixed_law && under != UNDER_ONE_BETA) {
        return fault_invalid(f, "/method",
                             "a chain that is run as given has no energy to temper; use method "
                             "auto or plain, or give weights and a proposal");
    }
    unsigned allowed = under == UNDER_TABLE ? t->table_kernels & t->kernels : t->kernels;
    if (!allowed) {
        return fault_invalid(f, "/method",
                             "method multicanonical needs energies within known bounds, which this "
                             "target does not have; use auto or any other method");
    }
    if (asked != KERNEL_AUTO && !(allowed & KERNEL_BIT(asked))) {
        bool known = t->kernels & KERNEL_BIT(asked);
        return refuse_kernel(asked, known ? "method multicanonical" : "this target", allowed, f);
    }
    if (asked == KERNEL_AUTO && t->type->choose_kernel) {
        asked = t->type->choose_kernel(t, allowed, beta, under != UNDER_ONE_BETA);
    }
    *chosen = asked != KERNEL_AUTO ? asked : (kernel_kind)__builtin_ctz(allowed);
    return true;
}

bool pairing_connects(const target *t, kernel_kind kernel) {
    return !t->type->connects || t->type->connects(t, kernel);
}
