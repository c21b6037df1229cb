#include "core/constrained/local/moves.h"

#include "core/constrained/local/one_hot.h"

#include <math.h>

/* A link changes up to two variables. After the first FREE_LINKS, each must lower the energy. */
enum { MOST_LINKS = PENALIZED_MOST_CHANGES / 2 - 1, FREE_LINKS = 2 };
enum { REPAIRS_TRIED = 4, MEMBERS_TRIED = 64 };

/* A step of one variable. In a one-hot row, the variable becomes the 1. */
typedef struct {
    int32_t variable; /* -1 for none */
    double step, delta;
} chain_link;

static const chain_link NO_LINK = {-1, 0, INFINITY};

static void list_add(move_maker *m, int32_t list, row_member member) {
    m->place[member.entry] = m->list_count[list];
    m->lists[m->list_start[list] + m->list_count[list]++] = member;
}

static void list_remove(move_maker *m, int32_t list, int32_t entry) {
    row_member *members = m->lists + m->list_start[list], last = members[--m->list_count[list]];
    members[m->place[entry]] = last;
    m->place[last.entry] = m->place[entry];
}

static bool is_two_valued(const move_maker *m, int32_t j) {
    return m->upper[j] - m->lower[j] == 1;
}

/* The list that a two-valued variable is in now, for an entry that is not 0. */
static int32_t list_of(const move_maker *m, int32_t j, constrained_entry entry) {
    return 2 * entry.index + ((entry.value > 0) == (m->search->state[j] == m->lower[j]));
}

static void fill_lists(move_maker *m) {
    const penalized_state *s = &m->penalized;
    for (int32_t k = 0; k < s->start[s->problem->variable_count]; k++) {
        for (int side = LOW; side <= HIGH; side++)
            m->list_start[2 * s->entries[k].index + side + 1]++;
    }
    for (int32_t k = 0; k < 2 * s->problem->row_count; k++)
        m->list_start[k + 1] += m->list_start[k];
    for (int32_t j = 0; j < s->problem->variable_count; j++) {
        if (m->lower[j] == m->upper[j]) continue;
        m->movable[m->movable_count++] = j;
        for (int32_t k = s->start[j]; k < s->start[j + 1]; k++) {
            constrained_entry entry = s->entries[k];
            if (is_two_valued(m, j) && entry.value != 0) {
                list_add(m, list_of(m, j, entry), (row_member){j, k});
            } else {
                list_add(m, 2 * entry.index + LOW, (row_member){j, k});
                list_add(m, 2 * entry.index + HIGH, (row_member){j, k});
            }
        }
    }
}

void moves_init(move_maker *m, constrained_search *search, const search_plan *plan,
                saved_memory *memory) {
    const constrained_problem *p = plan->columns->problem;
    *m = (move_maker){search, .lower = plan->lower, .upper = plan->upper, .held = -1};
    m->movable = FIXED_ARRAY(memory, int32_t, p->variable_count);
    one_hot_rows one_hot = one_hot_find(search, plan, memory);
    m->group = one_hot.group;
    m->chosen = one_hot.chosen;
    m->list_start = FIXED_ARRAY(memory, int32_t, 2 * p->row_count + 1);
    m->list_count = SAVED_ARRAY(memory, int32_t, 2 * p->row_count);
    if (memory->arena.failed) return;
    penalized_init(&m->penalized, plan->columns, search->state, one_hot.is_group, plan->run,
                   memory);
    if (memory->arena.failed) return;
    int32_t entries = m->penalized.start[p->variable_count];
    m->place = SAVED_ARRAY(memory, int32_t, entries);
    m->lists = SAVED_ARRAY(memory, row_member, 2 * (size_t)entries);
    if (!memory->arena.failed) fill_lists(m);
}

static int32_t below(move_maker *m, int32_t bound) {
    return rng_below(&m->search->at.rng, bound);
}

/* Half of the steps go to a uniform other value. The rest have a size whose logarithm is uniform.
 */
static double random_step(move_maker *m, int32_t j) {
    double x = m->search->state[j], range = m->upper[j] - m->lower[j];
    if (range == 1) return x == m->lower[j] ? 1 : -1;
    double u = rng_uniform(&m->search->at.rng), to;
    int32_t kind = below(m, 4);
    if (kind < 2) {
        to = m->lower[j] + floor(u * range);
        return to + (to >= x) - x;
    }
    bool up = x == m->lower[j] || (x < m->upper[j] && kind == 2);
    double size = floor(pow(1 + (up ? m->upper[j] - x : x - m->lower[j]), u));
    m->penalized.work += 20;
    return clamped(up ? x + size : x - size, m->lower[j], m->upper[j]) - x;
}

static double delta_of(move_maker *m, int32_t j, double step) {
    double penalty;
    return penalized_delta(&m->penalized, j, step, &penalty);
}

/* The best of up to `tries` other members for the 1 of a one-hot row. The delta leaves out that of
 * the member that loses it. */
static chain_link best_member(move_maker *m, int32_t group, int32_t tries) {
    const constrained_problem *p = m->penalized.problem;
    int32_t first = p->linear_start[group], size = p->linear_start[group + 1] - first;
    chain_link best = NO_LINK;
    for (int32_t seen = 0, k = below(m, size); seen < size && tries > 0; seen++) {
        int32_t j = p->linear[first + k].index;
        if (++k == size) k = 0;
        if (j == m->chosen[group] || m->upper[j] == 0) continue;
        double delta = delta_of(m, j, 1);
        if (delta < best.delta) best = (chain_link){j, 1, delta};
        tries--;
    }
    return best;
}

/* The change of one member of a row that pushes it by about `wanted`. */
static chain_link repair_by(move_maker *m, row_member member, double wanted) {
    penalized_state *s = &m->penalized;
    int32_t j = member.variable, group = m->group[j];
    if (j == m->held || penalized_has_changed(s, group ? m->chosen[group] : j)) return NO_LINK;
    if (group) {
        chain_link link = j == m->chosen[group] ? best_member(m, group, MEMBERS_TRIED)
                                                : (chain_link){j, 1, delta_of(m, j, 1)};
        link.delta += delta_of(m, m->chosen[group], -1);
        return link;
    }
    double a = s->entries[member.entry].value, x = s->state[j], step;
    if (is_two_valued(m, j) || a == 0) {
        step = random_step(m, j);
    } else {
        step =
            clamped(x + copysign(ceil(fabs(wanted / a)), wanted / a), m->lower[j], m->upper[j]) - x;
    }
    return step == 0 ? NO_LINK : (chain_link){j, step, delta_of(m, j, step)};
}

/* The best of a few repairs of row i. */
static chain_link repair_of_row(move_maker *m, int32_t i) {
    const penalized_row *row = &m->penalized.rows[i];
    double wanted = clamped(row->value, row->lower, row->upper) - row->value;
    int32_t list = 2 * i + (wanted > 0), count = m->list_count[list];
    chain_link best = NO_LINK;
    for (int32_t tried = 0; tried < REPAIRS_TRIED && tried < count; tried++) {
        int32_t k = count <= REPAIRS_TRIED ? tried : below(m, count);
        chain_link link = repair_by(m, m->lists[m->list_start[list] + k], wanted);
        if (link.delta < best.delta) best = link;
    }
    return best;
}

/* That of the row whose penalty the move has raised most. */
static chain_link best_repair(move_maker *m) {
    const penalized_state *s = &m->penalized;
    int32_t worst = 0;
    double most = 0;
    for (int32_t k = 0; k < s->touched_count; k++) {
        double rise = s->rows[s->touched[k]].penalty - s->rows[s->touched[k]].old_penalty;
        worst = rise > most ? s->touched[k] : worst;
        most = greater(most, rise);
    }
    return repair_of_row(m, worst);
}

static void apply(move_maker *m, chain_link link) {
    int32_t group = m->group[link.variable];
    if (group) penalized_change(&m->penalized, m->chosen[group], -1);
    penalized_change(&m->penalized, link.variable, link.step);
}

static chain_link random_link(move_maker *m) {
    int32_t j = m->movable[below(m, m->movable_count)], group = m->group[j];
    if (group && j == m->chosen[group]) return best_member(m, group, 1);
    return (chain_link){j, group ? 1 : random_step(m, j)};
}

/* Exchanges the values of two variables, if one that differs from `j` is soon found. */
static bool exchange(move_maker *m, int32_t j) {
    const double *x = m->search->state;
    for (int tried = 0; tried < MEMBERS_TRIED && !m->group[j]; tried++) {
        int32_t other = m->movable[below(m, m->movable_count)];
        double step = x[other] - x[j];
        m->penalized.work += 4;
        if (step == 0 || m->group[other] || m->lower[other] != m->lower[j] ||
            m->upper[other] != m->upper[j]) {
            continue;
        }
        penalized_change(&m->penalized, j, step);
        penalized_change(&m->penalized, other, -step);
        return true;
    }
    return false;
}

/* Opaque terms are dear, and name no variable that could repair them. So the chain is built without
 * them, and a third of the moves start with an exchange, which keeps any count. */
static void build_blindly(move_maker *m, chain_link link) {
    bool exchanged = below(m, 3) == 0 && exchange(m, link.variable);
    if (!exchanged) apply(m, link);
    for (int links = below(m, MOST_LINKS); links > 0; links--) {
        if ((link = best_repair(m)).variable >= 0) apply(m, link);
    }
    penalized_evaluate_opaque(&m->penalized);
}

static void build_chain(move_maker *m, chain_link link, double threshold) {
    for (int links = 1; link.variable >= 0; links++) {
        apply(m, link);
        if (m->penalized.delta <= threshold || links == MOST_LINKS) return;
        link = best_repair(m);
        bool is_last = links + 1 == MOST_LINKS || (links >= FREE_LINKS && link.delta > 0);
        if (is_last && m->penalized.delta + link.delta > threshold) return;
    }
}

bool moves_propose(move_maker *m, int32_t broken_row, double threshold) {
    penalized_state *s = &m->penalized;
    chain_link link = broken_row ? repair_of_row(m, broken_row) : NO_LINK;
    if (link.variable < 0) link = random_link(m);
    double penalty;
    if (link.variable < 0) return false;
    if (s->problem->opaque) {
        build_blindly(m, link);
    } else if (!m->group[link.variable] &&
               penalized_delta(s, link.variable, link.step, &penalty) > threshold && penalty <= 0) {
        return false;
    } else {
        build_chain(m, link, threshold);
    }
    if (s->delta <= threshold) return true;
    penalized_reject(s);
    return false;
}

void moves_accept(move_maker *m) {
    penalized_state *s = &m->penalized;
    for (int32_t c = 0; c < s->change_count; c++) {
        int32_t j = s->changed[c];
        search_note_change(m->search, j);
        if (m->group[j] && s->steps[c] > 0) m->chosen[m->group[j]] = j;
        for (int32_t k = s->start[j]; k < s->start[j + 1] && is_two_valued(m, j); k++) {
            if (s->entries[k].value == 0) continue;
            int32_t list = list_of(m, j, s->entries[k]);
            list_remove(m, list ^ 1, k);
            list_add(m, list, (row_member){j, k});
        }
        s->work += 10 + 6 * (s->start[j + 1] - s->start[j]);
    }
    penalized_accept(s);
}
