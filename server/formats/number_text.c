#include "server/formats/number_text.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef unsigned __int128 uint128;

enum {
    FRACTION_BITS = 52,
    EXPONENT_BIAS = 1023,
    MOST_DIGITS = 19,      /* that always fit in 64 bits */
    MOST_FIVES = 27,       /* 5^27 < 2^63 */
    MOST_EXACT_TENS = 22,  /* 10^22 is a double */
    MOST_LEADING_ZEROS = 5 /* 0.000001, but 1e-7 */
};

static uint64_t power_of_five(int exponent) {
    static const uint64_t low[] = {1, 5, 25, 125, 625, 3125, 15625};
    static const uint64_t high[] = {1, 78125, 6103515625, 476837158203125};
    return low[exponent % 7] * high[exponent / 7];
}

static double power_of_two(int exponent) {
    uint64_t bits = (uint64_t)(exponent + EXPONENT_BIAS) << FRACTION_BITS;
    double power;
    memcpy(&power, &bits, sizeof power);
    return power;
}

/* Writes the digits so that they end at `end`, and returns where they begin. */
static char *digits_before(char *end, uint64_t value) {
    for (; value >= 100; value /= 100) {
        unsigned pair = (unsigned)(value % 100);
        *--end = (char)('0' + pair % 10);
        *--end = (char)('0' + pair / 10);
    }
    *--end = (char)('0' + value % 10);
    if (value >= 10) *--end = (char)('0' + value / 10);
    return end;
}

static char *put(char *at, const char *text, int size) {
    memcpy(at, text, (size_t)size);
    return at + size;
}

size_t integer_print(int64_t value, char *text) {
    char digits[NUMBER_TEXT_SIZE], *end = digits + sizeof digits;
    char *first = digits_before(end, value < 0 ? -(uint64_t)value : (uint64_t)value);
    if (value < 0) *--first = '-';
    *put(text, first, (int)(end - first)) = '\0';
    return (size_t)(end - first);
}

/* The fewest digits d with d / 10^places nearer to `size` than to any other double. `size` is at
 * least 1e-14 and not whole. The midpoints to its neighbours are scaled exactly to 17 or 18 digits,
 * and digits are dropped while some integer still lies between them. */
static uint64_t shortest_digits(double size, int *places) {
    uint64_t bits;
    memcpy(&bits, &size, sizeof bits);
    uint64_t fraction = bits & ((1ULL << FRACTION_BITS) - 1);
    int exponent = (int)(bits >> FRACTION_BITS) - EXPONENT_BIAS;
    int tens = 16 - ((exponent * 78913) >> 18); /* 78913 / 2^18 is log10(2) */
    int shift = FRACTION_BITS + 2 - exponent - tens;
    uint128 quarter_step = (uint128)power_of_five(tens / 2) * power_of_five(tens - tens / 2);
    uint128 exact = quarter_step * (4 * (fraction | 1ULL << FRACTION_BITS));
    uint64_t below = (uint64_t)((exact - quarter_step * (fraction ? 2 : 1)) >> shift);
    uint64_t highest = (uint64_t)((exact + quarter_step * 2) >> shift);
    uint64_t digits = (uint64_t)(exact >> shift), unit = 1;
    for (; highest / 10 > below / 10; tens--) {
        highest /= 10;
        below /= 10;
        digits /= 10;
        unit *= 10;
    }
    uint128 halfway = (uint128)((2 * digits + 1) * unit) << (shift - 1);
    digits += exact > halfway || (exact == halfway && digits % 2);
    *places = tens;
    return digits <= below ? below + 1 : digits > highest ? highest : digits;
}

static size_t print_by_trial(double value, char *text) {
    for (int digits = fabs(value) < DBL_MIN ? 1 : DBL_DIG;; digits++) {
        int length = snprintf(text, NUMBER_TEXT_SIZE, "%.*g", digits, isnan(value) ? NAN : value);
        if (digits == DBL_DECIMAL_DIG || strtod(text, NULL) == value) return (size_t)length;
    }
}

size_t number_print(double value, char *text) {
    double size = fabs(value);
    if (size <= 0x1p53 && value == (double)(int64_t)value) {
        return integer_print((int64_t)value, text);
    }
    if (!(size >= 1e-14 && size <= 0x1p53)) return print_by_trial(value, text);

    char digits[NUMBER_TEXT_SIZE], *end = digits + sizeof digits, *at = text;
    int places;
    const char *first = digits_before(end, shortest_digits(size, &places));
    int count = (int)(end - first), whole = count - places;
    if (value < 0) *at++ = '-';
    if (whole > 0) {
        at = put(put(put(at, first, whole), ".", 1), first + whole, places);
    } else if (-whole <= MOST_LEADING_ZEROS) {
        at = put(put(at, "0.00000", 2 - whole), first, count);
    } else {
        *at++ = *first;
        if (count > 1) at = put(put(at, ".", 1), first + 1, count - 1);
        *at++ = 'e';
        at += integer_print(whole - 1, at);
    }
    *at = '\0';
    return (size_t)(at - text);
}

void buffer_append_integer(buffer *b, int64_t value) {
    char *room = buffer_reserve(b, NUMBER_TEXT_SIZE);
    if (room) buffer_commit(b, integer_print(value, room));
}

void buffer_append_number(buffer *b, double value) {
    char *room = buffer_reserve(b, NUMBER_TEXT_SIZE);
    if (room) buffer_commit(b, number_print(value, room));
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static const char *scan_digits(const char *at, uint64_t *digits) {
    uint64_t sum = *digits;
    for (; is_digit(*at); at++) sum = 10 * sum + (uint64_t)(*at - '0');
    *digits = sum;
    return at;
}

/* Adds an exponent, if there is one, to *tens. */
static const char *scan_exponent(const char *at, int64_t *tens) {
    const char *digit = at + 1 + (at[1] == '-' || at[1] == '+');
    if (!is_digit(*digit)) return at;
    int64_t exponent = 0;
    for (; is_digit(*digit); digit++) {
        if (exponent < INT32_MAX) exponent = 10 * exponent + (*digit - '0');
    }
    *tens += at[1] == '-' ? -exponent : exponent;
    return digit;
}

/* digits * 10^tens, rounded once; or NAN where that takes more than 128 bits. */
static double scale_exactly(uint64_t digits, int64_t tens) {
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (tens == 0 || digits == 0) return (double)digits;
    if (digits <= 1ULL << 53 && tens >= -MOST_EXACT_TENS && tens <= MOST_EXACT_TENS) {
        return tens < 0 ? (double)digits / powers[-tens] : (double)digits * powers[tens];
    }
    if (tens > 0 || tens < -MOST_FIVES) return NAN;
    uint64_t fives = power_of_five((int)-tens);
    int up = __builtin_clzll(digits), down = __builtin_clzll(fives);
    uint128 dividend = (uint128)(digits << up) << 62;
    uint64_t quotient = (uint64_t)(dividend / (fives << down));
    /* A remainder sets the lowest bit, so that it still counts in the one rounding. */
    quotient |= (uint128)quotient * (fives << down) != dividend;
    return (double)(int64_t)quotient * power_of_two((int)tens + down - up - 62);
}

static inline __attribute__((always_inline)) const char *scan(const char *text, bool json,
                                                              double *value) {
    const char *first = text + (*text == '-' || (*text == '+' && !json));
    uint64_t digits = 0;
    const char *at = scan_digits(first, &digits);
    int64_t count = at - first, tens = 0;
    if (json && (count == 0 || (*first == '0' && count > 1))) return NULL;
    if (*at == '.') {
        const char *fraction = at + 1;
        at = scan_digits(fraction, &digits);
        tens = fraction - at;
        count -= tens;
        if (json && tens == 0) return NULL;
    }
    if (count == 0) return NULL;
    if (count > MOST_DIGITS) {
        for (; *first == '0' || *first == '.'; first++) count -= *first == '0';
    }
    if (*at == 'e' || *at == 'E') at = scan_exponent(at, &tens);
    double size = count <= MOST_DIGITS ? scale_exactly(digits, tens) : NAN;
    if (isnan(size)) {
        size = fabs(strtod(text, NULL));
        if (isinf(size)) return NULL;
    }
    *value = *text == '-' ? -size : size;
    return at;
}

const char *number_scan(const char *text, double *value) {
    return scan(text, false, value);
}

const char *number_scan_json(const char *text, double *value) {
    return scan(text, true, value);
}

bool number_parse(const char *text, double *value) {
    const char *end = number_scan(text, value);
    return end && *end == '\0';
}
