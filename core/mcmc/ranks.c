/* A radix sort on the highest three digits in which the keys differ. That leaves few keys tied, and
 * each run of those is sorted in the same way. */
#include "core/mcmc/ranks.h"

enum { DIGITS = 3, WIDE_DIGIT = 11, NARROW_DIGIT = 8, FEW_ITEMS = 48 };

static void insertion_sort(ranked *items, size_t count) {
    for (size_t i = 1; i < count; i++) {
        ranked item = items[i];
        size_t at = i;
        for (; at > 0 && items[at - 1].key > item.key; at--) items[at] = items[at - 1];
        items[at] = item;
    }
}

static void sort_by_digit(const ranked *from, ranked *to, size_t count, int shift, int bits) {
    uint32_t starts[1 << WIDE_DIGIT];
    uint64_t mask = (1ULL << bits) - 1;
    memset(starts, 0, sizeof *starts << bits);
    for (size_t i = 0; i < count; i++) starts[from[i].key >> shift & mask]++;
    for (uint32_t digit = 0, start = 0; digit <= mask; digit++) {
        uint32_t size = starts[digit];
        starts[digit] = start;
        start += size;
    }
    for (size_t i = 0; i < count; i++) to[starts[from[i].key >> shift & mask]++] = from[i];
}

void ranks_sort(ranked *items, ranked *spare, size_t count) {
    if (count <= FEW_ITEMS) {
        insertion_sort(items, count);
        return;
    }
    uint64_t differing = 0;
    for (size_t i = 1; i < count; i++) differing |= items[i].key ^ items[0].key;
    if (!differing) return;

    int bits = count >> WIDE_DIGIT ? WIDE_DIGIT : NARROW_DIGIT;
    int top = 64 - __builtin_clzll(differing), bottom = __builtin_ctzll(differing);
    int lowest = top - DIGITS * bits > bottom ? top - DIGITS * bits : bottom;
    ranked *from = items, *to = spare;
    for (int shift = lowest; shift < top; shift += bits) {
        sort_by_digit(from, to, count, shift, bits);
        ranked *sorted = to;
        to = from;
        from = sorted;
    }
    if (from != items) memcpy(items, from, count * sizeof *items);
    if (lowest == bottom) return;

    for (size_t start = 0, end = 1; start < count; start = end++) {
        while (end < count && items[end].key >> lowest == items[start].key >> lowest) end++;
        if (end - start > 1) ranks_sort(items + start, spare, end - start);
    }
}
