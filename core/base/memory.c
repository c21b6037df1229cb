#include "core/base/memory.h"

#include "core/base/oom_flag.h"

#include <errno.h>
#include <malloc.h>
#include <stdatomic.h>

static _Thread_local memory_account *current;

memory_account *memory_account_use(memory_account *account) {
    memory_account *before = current;
    current = account;
    return before;
}

memory_account *memory_account_in_use(void) {
    return current;
}

/* Charges before the allocation, so that several threads cannot all take the last of the room. */
static bool charge(size_t size, int64_t replaced) {
    memory_account *a = current;
    const size_t beyond_any_machine = (size_t)1 << 52;
    int64_t more = (int64_t)(size < beyond_any_machine ? size : beyond_any_machine) - replaced;
    int64_t needed = atomic_fetch_add(&a->held, more) + more;
    if (more <= 0) return true;
    if (a->limit > 0 && needed > a->limit) {
        a->has_hit_limit = true;
    } else if (size < beyond_any_machine &&
               (!a->extend || needed <= a->allowed || a->extend(a->context, needed))) {
        return true;
    }
    a->held -= more;
    oom_flag_set();
    errno = ENOMEM;
    return false;
}

bool memory_charge(int64_t bytes) {
    return !current || charge(0, -bytes);
}

/* Corrects the charge for the allocator's rounding, or undoes it if there is no block. */
static void *settle(void *block, size_t size, int64_t replaced) {
    current->held += (block ? (int64_t)malloc_usable_size(block) : replaced) - (int64_t)size;
    if (!block && size > 0) oom_flag_set();
    return block;
}

#define WRAP(type, name, parameters)                       \
    type plain_##name parameters __asm__("__real_" #name); \
    type memory_##name parameters __asm__("__wrap_" #name)

/* NOLINTBEGIN(bugprone-macro-parentheses) */
WRAP(void *, malloc, (size_t size));
WRAP(void *, calloc, (size_t count, size_t size));
WRAP(void *, aligned_alloc, (size_t alignment, size_t size));
WRAP(void *, realloc, (void *block, size_t size));
WRAP(void, free, (void *block));
/* NOLINTEND(bugprone-macro-parentheses) */

void *memory_malloc(size_t size) {
    if (!current) return plain_malloc(size);
    return charge(size, 0) ? settle(plain_malloc(size), size, 0) : NULL;
}

void *memory_calloc(size_t count, size_t size) {
    size_t bytes;
    if (!current || __builtin_mul_overflow(count, size, &bytes)) return plain_calloc(count, size);
    return charge(bytes, 0) ? settle(plain_calloc(count, size), bytes, 0) : NULL;
}

void *memory_aligned_alloc(size_t alignment, size_t size) {
    if (!current) return plain_aligned_alloc(alignment, size);
    return charge(size, 0) ? settle(plain_aligned_alloc(alignment, size), size, 0) : NULL;
}

void *memory_realloc(void *block, size_t size) {
    if (!current) return plain_realloc(block, size);
    int64_t old = (int64_t)malloc_usable_size(block);
    return charge(size, old) ? settle(plain_realloc(block, size), size, size ? old : 0) : NULL;
}

void memory_free(void *block) {
    if (current && block) current->held -= (int64_t)malloc_usable_size(block);
    plain_free(block);
}
