#include "server/formats/words.h"

#include "server/formats/text.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_WORD = 16 };

/* East Asian keyboards type brackets in full width. */
static bool is_wide_bracket(const char *at) {
    return at[0] == '\xEF' && at[1] == '\xBC' && (at[2] == '\x88' || at[2] == '\x89');
}

static bool is_letter(const char *at) {
    return isalpha((unsigned char)*at) || ((unsigned char)*at >= 0x80 && !is_wide_bracket(at));
}

/* Copies the word at `at` as a list has it, and returns its end. */
static const char *scan_word(const char *at, char word[LONGEST_WORD + 3]) {
    int size = 0;
    word[size++] = ' ';
    do {
        if (size <= LONGEST_WORD) word[size++] = (char)tolower((unsigned char)*at);
        at++;
    } while (is_letter(at) && !(isupper((unsigned char)*at) && islower((unsigned char)at[-1])));
    memcpy(word + size, " ", 2);
    return at;
}

static word_counts count_in_either(const char *text, const char *list, const char *other) {
    word_counts t = {0};
    composed_text room;
    bool aside = false;
    for (const char *at = text_composed(text, &room); *at;) {
        aside |= *at == '(' || *at == '[' || is_wide_bracket(at);
        if (is_letter(at)) {
            char word[LONGEST_WORD + 3];
            at = scan_word(at, word);
            *(aside ? &t.aside_words : &t.words) += 1;
            *(aside ? &t.aside_matches : &t.matches) += strstr(list, word) || strstr(other, word);
        } else {
            t.numbers += !aside && isdigit((unsigned char)*at) && !isdigit((unsigned char)at[1]);
            at += is_wide_bracket(at) ? strlen("\uFF08") : 1;
        }
    }
    return t;
}

word_counts words_count(const char *text, const char *list) {
    return count_in_either(text, list, "");
}

bool words_contain(const char *text, const char *list) {
    word_counts t = words_count(text, list);
    return t.matches + t.aside_matches > 0;
}

bool words_match_phrase(const char *text, const char *keys, const char *fillers) {
    word_counts t = words_count(text, keys);
    return t.matches > 0 && count_in_either(text, keys, fillers).matches == t.words;
}
