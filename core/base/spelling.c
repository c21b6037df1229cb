#include "core/base/spelling.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST = 48, FAR = 2 * LONGEST };

static int least(int a, int b) {
    return a < b ? a : b;
}

static bool same(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, changes and swaps of neighbours. */
static int edits_between(const char *a, int a_size, const char *b, int b_size) {
    int edits[LONGEST + 1][LONGEST + 1] = {{0}};
    for (int i = 0; i <= a_size; i++) edits[i][0] = i;
    for (int j = 0; j <= b_size; j++) edits[0][j] = j;
    for (int i = 1; i <= a_size; i++) {
        for (int j = 1; j <= b_size; j++) {
            int best = least(least(edits[i - 1][j], edits[i][j - 1]) + 1,
                             edits[i - 1][j - 1] + !same(a[i - 1], b[j - 1]));
            bool swapped = i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]);
            edits[i][j] = swapped ? least(best, edits[i - 2][j - 2] + 1) : best;
        }
    }
    return edits[a_size][b_size];
}

void spelling_offer(spelling *s, const char *name) {
    int typed_size = (int)strnlen(s->typed, LONGEST), size = (int)strnlen(name, LONGEST);
    int edits = edits_between(s->typed, typed_size, name, size), shorter = least(typed_size, size);
    bool slip = edits <= 1 + (size + same(*s->typed, *name)) / 4 && edits < size;
    /* "latitude" for "lat", or "iterations" for "max_iterations". */
    bool part = shorter >= 3 && (strcasestr(s->typed, name) || strcasestr(name, s->typed));
    int foreign = 0; /* letters that the name lacks break a tie: "lng" is "lon", not "lat" */
    for (int i = 0; i < typed_size; i++)
        foreign += !strchr(name, tolower((unsigned char)s->typed[i]));
    int cost = (edits + (slip ? 0 : part ? FAR : 2 * FAR)) * FAR + foreign;
    if (s->nearest && cost >= s->cost) return;
    *s = (spelling){s->typed, name, slip || part, cost};
}

hint_text spelling_hint(const spelling *s) {
    hint_text h;
    snprintf(h.text, sizeof h.text, s->close ? "did you mean %s?" : "the nearest valid name is %s",
             s->nearest);
    return h;
}
