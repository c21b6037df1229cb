#include "core/language/machine/paths.h"
#include "core/language/machine/plate.h"

#include <math.h>
#include <string.h>

/* Kernels may access up to a block past the end of an array. */
static int64_t slot_count(const machine *m) {
    return (int64_t)m->slot_end + LANES + whole_blocks(-m->lowest_slot);
}

double machine_seconds(const machine *m) {
    return 1e-9 * m->nanoseconds;
}

int machine_pieces(const machine *m) {
    return m->pieces;
}

size_t machine_state_bytes(const machine *m) {
    return (slot_count(m) + (m->reverse.count ? m->slot_end : 0) + m->work) * sizeof(double);
}

machine_state machine_state_new(const machine *m, arena *memory) {
    machine_state s = {m, ARENA_ARRAY(memory, double, slot_count(m)),
                       ARENA_ARRAY(memory, double, slot_count(m)),
                       ARENA_ARRAY(memory, double, m->work)};
    if (memory->failed) return s;
    s.values += whole_blocks(-m->lowest_slot);
    s.adjoints += whole_blocks(-m->lowest_slot);
    s.values[SLOT_ONE] = 1;
    for (int32_t k = 0; k < m->presets.count; k++) {
        const preset *p = &m->presets.at[k];
        memcpy(&s.values[p->slot], p->numbers ? p->numbers : &p->number, p->count * sizeof(double));
    }
    return s;
}

static inline vector_arg arg_of(const double *base, source s) {
    return (vector_arg){base + s.slot, s.varies};
}

static void gather(const slot_list *list, const double *values, double *restrict out) {
    if (list->slots) {
        const int32_t *slots = list->slots;
        _Pragma("GCC unroll 4") for (int32_t k = 0, count = list->count; k < count; k++) out[k] =
            values[slots[k]];
        return;
    }
    for (const slot_run *s = list->runs; s < list->runs + list->count; out += s++->count) {
        if (s->from.varies) {
            memcpy(out, &values[s->from.slot], s->count * sizeof *out);
        } else {
            double x = values[s->from.slot];
            _Pragma("GCC unroll 4") for (int32_t k = 0; k < s->count; k++) out[k] = x;
        }
    }
}

static void scatter(const slot_list *list, double *adjoints, const double *in) {
    if (list->slots) {
        const int32_t *slots = list->slots;
        _Pragma("GCC unroll 4") for (int32_t k = 0, count = list->count; k < count; k++)
            adjoints[slots[k]] += in[k];
        return;
    }
    for (const slot_run *s = list->runs; s < list->runs + list->count; in += s++->count) {
        double *to = &adjoints[s->from.slot];
        int32_t k = 0;
        if (s->from.varies) {
            for (; k + 1 < s->count; k += 2) {
                double first = to[k] + in[k], second = to[k + 1] + in[k + 1];
                to[k] = first;
                to[k + 1] = second;
            }
        } else {
            double even = 0, odd = 0;
            for (; k + 1 < s->count; k += 2) {
                even += in[k];
                odd += in[k + 1];
            }
            *to += even + odd;
        }
        if (k < s->count) to[s->from.varies ? k : 0] += in[k];
    }
}

static double apply(const application *a, double *v, bool for_reverse) {
    double x[MAX_ARITY] = {v[a->in[0]], v[a->in[1]], v[a->in[2]], v[a->in[3]]};
    return a->primitive->evaluate(x, &v[a->partials], for_reverse ? a->wanted : 0);
}

/* Each step's result stays in a register, so that a recurrence does not wait on memory. */
static void run_steps(const machine *m, const instruction *i, double *v, bool for_reverse) {
    double last = 0;
    for (const step *s = &m->steps.at[i->first], *end = s + i->count; s < end; s++) {
        if (s->kind == STEP_SET) {
            last = v[s->c] + v[s->a] * v[s->b];
        } else if (s->kind == STEP_CONTINUE) {
            last += v[s->a] * v[s->b];
        } else if (s->kind == STEP_CHAIN) {
            last = v[s->c] + v[s->a] * last;
        } else if (s->kind == STEP_SELECT) {
            last = v[v[s->a] != 0 ? s->b : s->c];
        } else if (s->kind == STEP_LESS) {
            last = v[s->a] < v[s->b];
        } else if (s->kind == STEP_APPLY) {
            last = apply(&m->applications.at[s->a], v, for_reverse);
        } else if (s->kind == STEP_EXP) {
            last = exp(v[s->a]);
        } else if (s->kind == STEP_LOG) {
            v[s->b] = 1 / v[s->a];
            last = log(v[s->a]);
        } else {
            last = 1 / v[s->a];
            v[s->b] = -last * last;
        }
        v[s->out] = last;
    }
}

/* x[k] += a * x[k - 1] for `count` elements after x, or before it if `way` is -1. It is unrolled by
 * four with powers of a, which shortens the dependency chain. In reverse, 0 * NAN is 0. */
static inline void recur(double *x, ptrdiff_t way, int32_t count, double a) {
    double square = a * a, cube = square * a, fourth = square * square, last = *x;
    for (; count >= 4 && isfinite(fourth); count -= 4, x += 4 * way) {
        double first = x[way], second = x[2 * way] + a * first, third = x[3 * way] + a * second;
        x[way] = first + a * last;
        x[2 * way] = second + square * last;
        x[3 * way] = third + cube * last;
        x[4 * way] = last = (x[4 * way] + a * third) + fourth * last;
    }
    for (; count > 0; count--, x += way) {
        if (way > 0 || *x != 0) x[way] += a * *x;
    }
}

static void map(const instruction *i, double *v, bool for_reverse) {
    vector_arg in[MAX_ARITY];
    double *partials[MAX_ARITY];
    bool wanted = false;
    for (int k = 0; k < i->primitive->arity; k++) {
        in[k] = arg_of(v, i->in[k]);
        partials[k] = i->partials[k] == NO_SLOT ? NULL : &v[i->partials[k]];
        wanted |= i->partials[k] != NO_SLOT;
    }
    if (i->kind == DO_TOTAL) {
        v[i->total] = i->adder(i->count, in, &v[i->out], wanted && for_reverse ? partials : NULL);
    } else if (i->kernel) {
        i->kernel(i->count, in, &v[i->out], wanted && for_reverse ? partials : NULL);
    } else {
        kernel_map_primitive(i->primitive, i->count, in, &v[i->out], for_reverse ? partials : NULL);
    }
}

void machine_run(const machine_state *s, bool for_reverse, double *outputs) {
    const machine *m = s->machine;
    const kernel_table *k = m->kernels;
    double *v = s->values;
    for (int32_t n = 0; n < m->forward.count; n++) {
        const instruction *i = &m->forward.at[n];
        switch (i->kind) {
        case DO_STEPS: run_steps(m, i, v, for_reverse); break;
        case DO_TOTAL:
        case DO_MAP: map(i, v, for_reverse); break;
        case DO_MULTIPLY_ADD:
            k->multiply_add(i->count, &v[i->out], arg_of(v, i->in[0]), arg_of(v, i->in[1]),
                            arg_of(v, i->in[2]), 1);
            break;
        case DO_DOT:
            v[i->out] =
                v[i->in[0].slot] + k->dot(i->count, arg_of(v, i->in[1]), arg_of(v, i->in[2]));
            break;
        case DO_MATRIX:
            gather(&i->list, v, s->work);
            k->matrix_times(i->count, i->list.count, i->matrix, s->work, v[i->in[0].slot],
                            &v[i->out]);
            break;
        case DO_RECURRENCE: recur(&v[i->out - 1], 1, i->count, v[i->in[0].slot]); break;
        case DO_PATHS: paths_run(i, s); break;
        case DO_GATHER: gather(&i->list, v, &v[i->out]); break;
        case DO_PLATE_MAP:
            plate_map(i->call->plate, &v[i->in[0].slot], &v[i->out], NULL, s->work, s->helpers);
            break;
        case DO_PLATE:
            v[i->out] = plate_run(i->call->plate, &v[i->in[0].slot],
                                  for_reverse ? &v[i->in[1].slot] : NULL, s->work, s->helpers);
            break;
        default:
            routine_run(i->call, &v[i->in[0].slot], &v[i->out], s->work, i->out >= 0, s->sandbox);
        }
    }
    gather(&m->outputs, v, outputs);
}

static void reverse_steps(const adjoint_step *first, int32_t count, const double *restrict v,
                          double *restrict adjoints) {
    double adjoint = 0, written = 0;
    for (const adjoint_step *p = first + count; p-- > first;) {
        if (p->kind == ADJOINT_LOAD) {
            adjoint = adjoints[p->from];
        } else if (p->kind == ADJOINT_LAST_WRITTEN) {
            adjoint = written;
        }
        written = adjoints[p->to];
        if (__builtin_expect(adjoint != 0, 1)) written += adjoint * v[p->partial];
        adjoints[p->to] = written;
    }
}

static void reverse_call(const instruction *i, const machine_state *s) {
    int32_t in = i->in[0].slot;
    for (int64_t k = 0; k < call_output_numbers(i->call); k++) {
        if (s->adjoints[i->out + k] == 0) continue;
        i->call->routine->reverse(i->call->sizes, &s->values[in], &s->values[i->out],
                                  &s->adjoints[i->out], &s->adjoints[in], s->work);
        return;
    }
}

static void reverse_plate_map(const instruction *i, const machine_state *s) {
    double *gradient = &s->values[i->in[1].slot];
    plate_map(i->call->plate, &s->values[i->in[0].slot], &s->adjoints[i->out], gradient, s->work,
              s->helpers);
    for (int32_t k = 0; k < i->call->inputs; k++) s->adjoints[i->in[0].slot + k] += gradient[k];
}

void machine_reverse(const machine_state *s, const double *weights) {
    const machine *m = s->machine;
    const kernel_table *k = m->kernels;
    const double *v = s->values;
    double *a = s->adjoints;
    memset(a, 0, m->slot_end * sizeof *a);
    scatter(&m->outputs, a, weights);
    for (int32_t n = m->reverse.count - 1; n >= 0; n--) {
        const instruction *i = &m->reverse.at[n];
        switch (i->kind) {
        case REVERSE_STEPS: reverse_steps(&m->adjoint_steps.at[i->first], i->count, v, a); break;
        case REVERSE_EACH:
            k->multiply_add(i->count, &a[i->out], (vector_arg){&a[i->out], true},
                            arg_of(a, i->in[0]), arg_of(v, i->in[1]), i->scale);
            break;
        case REVERSE_TOTAL:
            a[i->out] += i->scale * k->dot(i->count, arg_of(a, i->in[0]), arg_of(v, i->in[1]));
            break;
        case REVERSE_MATRIX:
            k->times_matrix(i->count, i->list.count, i->matrix, &a[i->out], s->work);
            scatter(&i->list, a, s->work);
            break;
        case REVERSE_RECURRENCE:
            recur(&a[i->out + i->count - 1], -1, i->count, v[i->in[0].slot]);
            break;
        case REVERSE_PATHS: paths_reverse(i, s); break;
        case REVERSE_GATHER: scatter(&i->list, a, &a[i->out]); break;
        case REVERSE_PLATE_MAP: reverse_plate_map(i, s); break;
        default: reverse_call(i, s);
        }
    }
}
