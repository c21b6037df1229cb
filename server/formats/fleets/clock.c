#include "server/formats/fleets/clock.h"

#include "server/formats/number.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

enum { HOUR = 3600, HALF_DAY = SECONDS_A_DAY / 2, LONGEST_CELL = 400 };
/* A spreadsheet's day numbers: of 1970, and of 2000 and 2100, between which a number may be a date.
 */
enum { SERIAL_1970 = 25569, SERIAL_2000 = 36526, SERIAL_2100 = 73051 };

const char *const clock_unit_names[] = {"days",    "hours",   "hh.mm", "hhmm",
                                        "minutes", "seconds", NULL};

static const char DIGITS[] = "0123456789";

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static const char *skip_spaces(const char *at) {
    return at + strspn(at, " ");
}

/* Moves past any one of the words, which each end with "|", and the spaces around it. */
static bool take(const char **at, const char *words) {
    const char *from = skip_spaces(*at);
    if (!*from || !strchr(words, *from)) return false;
    for (const char *end; (end = strchr(words, '|')); words = end + 1) {
        size_t size = (size_t)(end - words);
        if (*from != *words || strncmp(from, words, size) != 0) continue;
        if (isalpha((unsigned char)words[size - 1]) && isalpha((unsigned char)from[size])) continue;
        *at = skip_spaces(from + size);
        return true;
    }
    return false;
}

/* Lower case, with plain spaces and dashes for those that programs substitute. */
static bool simplify(const char *cell, char out[LONGEST_CELL]) {
    if (strlen(cell) >= LONGEST_CELL) return false;
    while (*cell) {
        bool is_ascii = (unsigned char)*cell < 0x80 && *cell != ' ';
        if (!is_ascii && take(&cell, "\u00A0|\u202F|\u2009|")) {
            *out++ = ' ';
        } else if (!is_ascii && take(&cell, "\u2013|\u2014|\u2212|\u2011|\u2192|")) {
            *out++ = '-';
        } else {
            char c = *cell++;
            *out++ = (char)(c == '\n' || c == '\r' ? ';' : tolower((unsigned char)c));
        }
    }
    *out = '\0';
    return true;
}

/* Only four digits are a year. The rest spares strptime a slow search of the months' names. */
static bool may_begin(const char *format, const char *at, size_t digits) {
    if (format[1] == 'b') return digits == 0;
    return (digits == 4) == (format[1] == 'Y') &&
           (format[2] == ' ' ? !ispunct((unsigned char)at[digits]) : at[digits] == format[2]);
}

/* Returns its end, or `at` if there is none. Spreadsheets put a time without a date in 1899 or
 * 1900. */
static const char *scan_date(const char *at, typed_time *t) {
    static const struct {
        const char *format;
        unsigned orders; /* a bit for day first, and one for month first */
    } forms[] = {{"%Y-%m-%d", 3}, {"%Y/%m/%d", 3},  {"%d.%m.%Y", 3}, {"%d %b %Y", 3},
                 {"%d-%b-%Y", 3}, {"%b %d, %Y", 3}, {"%b %d %Y", 3}, {"%d/%m/%Y", 1},
                 {"%m/%d/%Y", 2}, {"%d-%m-%Y", 1},  {"%m-%d-%Y", 2}};
    size_t digits = strspn(at, DIGITS);
    if (strnlen(at, strlen("1/4/27")) < strlen("1/4/27")) return at;
    if (take(&at, "1900-01-00|00/01/1900|1/0/1900|00.01.1900|") || at[digits] == ':') return at;
    const char *end = at;
    t->day[0] = t->day[1] = NAN;
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        struct tm date = {0};
        const char *format = forms[i].format;
        const char *after = may_begin(format, at, digits) ? strptime(at, format, &date) : NULL;
        if (!after || *after == ':' || !is_digit(after[-2])) continue;
        if (date.tm_year < 100 - 1900) date.tm_year += 2000;
        end = after;
        if (date.tm_year <= 0) continue;
        t->has_date = true;
        double day = (double)timegm(&date) / SECONDS_A_DAY;
        for (int order = 0; order < 2; order++) {
            if (forms[i].orders >> order & 1) t->day[order] = day;
        }
    }
    return end;
}

/* Past two digits below 60, or NULL. */
static const char *scan_sixtieths(const char *at, double unit, double *sum) {
    if (strspn(at, DIGITS) != 2 || *at > '5') return NULL;
    *sum += unit * (10 * (at[0] - '0') + at[1] - '0');
    return at + 2;
}

static double from_hhmm(double number) {
    return HOUR * floor(number / 100) + 60 * fmod(number, 100);
}

/* 9, 9.30 or 930, beside am or pm. */
static bool make_time_of_day(typed_time *t) {
    if (t->kind != TIME_NUMBER) return true;
    double hhmm = t->value < 100 ? round(100 * t->value) : t->value;
    t->kind = TIME_OF_DAY;
    t->value = from_hhmm(hhmm);
    return fmod(hhmm, 100) < 60 && hhmm <= 2400;
}

static const char *scan_number(const char *at, bool ends_range, typed_time *t) {
    char text[NUMBER_TEXT_SIZE];
    size_t size = strspn(at, DIGITS),
           decimals = at[size] && strchr(".,", at[size]) ? strspn(at + size + 1, DIGITS) : 0;
    /* The comma of 9-12,14-17 separates two windows. */
    if (decimals && at[size] == ',' && ends_range &&
        strchr("-:", at[size + 1 + decimals] ? at[size + 1 + decimals] : ' '))
        decimals = 0;
    size_t whole = size;
    if (decimals) size += 1 + decimals;
    if (size == 0 || size >= sizeof text) return NULL;
    memcpy(text, at, size);
    text[whole] = '.';
    text[size] = '\0';
    t->kind = TIME_NUMBER;
    t->decimals = (int)decimals;
    t->is_padded = *at == '0' && whole > 1;
    return number_parse(text, &t->value) ? at + size : NULL;
}

/* What may follow the hour: ":30", ":30:00", "h30" or "h". */
static const char *scan_minutes(const char *at, typed_time *t) {
    bool is_hour = t->decimals == 0 && t->value <= 48;
    bool has_mark = is_hour && (*at == ':' || (*at == 'h' && is_digit(at[1])));
    if (!has_mark && !(take(&at, "hrs|hr|h|uhr|o'clock|") && is_hour)) return at;
    t->kind = TIME_OF_DAY;
    t->value *= HOUR;
    if (!has_mark) return at;
    at = scan_sixtieths(at + 1, 60, &t->value);
    if (at && *at == ':') at = scan_sixtieths(at + 1, 1, &t->value);
    if (at && *at == '.' && is_digit(at[1])) at += 1 + strspn(at + 1, DIGITS);
    if (at) take(&at, "hrs|hr|h|uhr|");
    return at;
}

static const char *scan_meridiem(const char *at, typed_time *t) {
    bool is_pm = take(&at, "pm|p.m.|p.m|p|noon|");
    if (!is_pm && !take(&at, *at == 'a' ? "am|a.m.|a.m|a|" : "am|a.m.|a.m|midnight|")) return at;
    if (!make_time_of_day(t) || (!is_pm && t->value >= 13 * HOUR)) return NULL;
    t->value = fmod(t->value, HALF_DAY) + (is_pm ? HALF_DAY : 0);
    t->has_meridiem = true;
    return at;
}

/* The dash of "2027-01-04 09:00-12:00" is a range, so a zone to the west needs ISO's T or seconds.
 */
static const char *scan_zone(const char *at, bool may_be_west, typed_time *t) {
    t->has_zone = take(&at, "z|utc|");
    if (!(*at == '+' || (*at == '-' && may_be_west)) || strspn(at + 1, DIGITS) < 2) return at;
    size_t size = 1 + strspn(at + 1, "0123456789:");
    int hours = 10 * (at[1] - '0') + at[2] - '0';
    if (size > strlen("+01:00") || at[size] == '-' || hours > 14) return at;
    t->has_zone = true;
    t->zone = (*at == '-' ? -1 : 1) *
              (60 * hours + (size > 3 ? (int)strtol(at + size - 2, NULL, 10) : 0));
    return at + size;
}

/* A date alone stands for the start of that day, or with `is_end` for its end. */
static const char *scan_time(const char *at, bool is_end, bool ends_range, typed_time *t) {
    *t = (typed_time){TIME_OF_DAY};
    const char *time = scan_date(at, t);
    bool is_iso = time != at && *time == 't' && is_digit(time[1]);
    if (time != at) time = is_iso ? time + 1 : time + strspn(time, " ,");
    if (t->has_date && (!is_digit(*time) || scan_date(time, &(typed_time){0}) != time)) {
        t->value = is_end ? SECONDS_A_DAY : 0;
        t->is_date_alone = true;
        return time;
    }
    at = time;
    bool is_noon = take(&at, "noon|midday|");
    if (is_noon || take(&at, "midnight|")) {
        t->value = is_noon ? HALF_DAY : 0;
        t->has_meridiem = true;
        return at;
    }
    at = scan_number(at, ends_range, t);
    if (at) at = scan_minutes(at, t);
    if (at) at = scan_meridiem(at, t);
    if (!at || !t->has_date) return at;
    return make_time_of_day(t) ? scan_zone(at, is_iso || at - time >= (int)strlen("09:00:00"), t)
                               : NULL;
}

/* The start of 1-3pm is in the afternoon, and that of 11-1pm is not. */
static bool share_meridiem(typed_window *w) {
    if (!w->to.has_meridiem || w->from.has_meridiem) return true;
    if (!make_time_of_day(&w->from)) return false;
    if (!w->from.is_padded && w->from.value + HALF_DAY <= w->to.value) w->from.value += HALF_DAY;
    return true;
}

static const char *scan_window(const char *at, window_edge edge, typed_window *w) {
    *w = (typed_window){0};
    bool is_morning = take(&at, "morning|mornings|am|a.m.|vormittags|");
    if (is_morning || take(&at, "afternoon|afternoons|pm|p.m.|nachmittags|")) {
        *(is_morning ? &w->to : &w->from) = (typed_time){TIME_OF_DAY, HALF_DAY};
        return at;
    }
    bool is_between = take(&at, "between|");
    if (take(&at, "not after|no later than|before|by|until|till|bis|vor|avant|<=|<|-|")) {
        edge = EDGE_LATEST;
    } else if (take(&at, "not before|after|from|ab|von|nach|de|après|>=|>|")) {
        edge = EDGE_EARLIEST;
    } else {
        take(&at, "at|um|@|");
    }
    at = scan_time(skip_spaces(at), edge == EDGE_LATEST, false, &w->from);
    if (!at) return NULL;
    if (take(&at, is_between ? "and|-|" : "--|-|to|until|till|bis|à|a|~|..|")) {
        if (!*at) return at;
        at = scan_time(at, true, true, &w->to);
        if (w->from.has_date && w->from.value == SECONDS_A_DAY) w->from.value = 0;
        /* Alone, the end of 11:30-1 would be a spreadsheet's whole day. */
        if (w->from.kind == TIME_OF_DAY && w->to.value == 1) make_time_of_day(&w->to);
        return at && share_meridiem(w) ? at : NULL;
    }
    if (take(&at, "+|onwards|or later|")) edge = EDGE_EARLIEST;
    if (edge != EDGE_EARLIEST) w->to = w->from;
    if (edge == EDGE_BOTH && w->from.has_date && w->from.value == 0) w->to.value = SECONDS_A_DAY;
    if (edge == EDGE_LATEST) w->from = (typed_time){0};
    return at;
}

static double hours_of(const typed_time *t) {
    return t->kind == TIME_OF_DAY ? t->value / HOUR : t->value;
}

/* "after 9, before 12" is one window. Returns whether `w` was the end of `earlier`. */
static bool close_window(typed_window *earlier, const typed_window *w) {
    if (earlier->to.kind || w->from.kind || hours_of(&earlier->from) >= hours_of(&w->to))
        return false;
    earlier->to = w->to;
    return true;
}

/* A window without a date is on the day of the one before it. If that one is only a date, as in
 * "2027-01-04 morning", it is narrowed to this one. Returns whether both remain. */
static bool continue_day(typed_window *earlier, typed_window *w) {
    const typed_time *dated = earlier->to.has_date ? &earlier->to : &earlier->from;
    if (!dated->has_date || w->from.has_date || w->to.has_date) return true;
    typed_time *first = w->from.kind ? &w->from : &w->to;
    first->has_date = true;
    memcpy(first->day, dated->day, sizeof first->day);
    if (!dated->is_date_alone) return true;
    if (w->from.kind) earlier->from = w->from;
    if (w->to.kind) earlier->to = w->to;
    return false;
}

int clock_scan(const char *cell, window_edge edge, typed_window out[MOST_CELL_WINDOWS]) {
    char text[LONGEST_CELL];
    if (!simplify(cell, text)) return -1;
    const char *at = text;
    take(&at, "any time|anytime|any|all "
              "day|all-day|none|n/a|#n/a|na|nan|nat|null|flexible|open|24/7|24h|--|");
    if (!*at || strcmp(text, "-") == 0) return 0;
    at = text;
    int count = 0;
    do {
        if (count == MOST_CELL_WINDOWS || !(at = scan_window(at, edge, &out[count]))) return -1;
        typed_window *w = &out[count];
        if (count == 0 || (!close_window(w - 1, w) && continue_day(w - 1, w))) count++;
        at += strspn(at, " ,;/&|+");
        take(&at, "and|or|und|oder|et|ou|");
    } while (*at);
    return count;
}

clock_style clock_style_new(void) {
    return (clock_style){IN_UNKNOWN, .first_day = {INFINITY, INFINITY},
                         .last_day = {-INFINITY, -INFINITY}};
}

static void note_day(clock_style *s, int order, double day) {
    if (isnan(day)) day = INFINITY; /* an impossible date rules this order out */
    s->first_day[order] = fmin(s->first_day[order], day);
    s->last_day[order] = fmax(s->last_day[order], day);
}

static void note_number(clock_style *s, const typed_time *t) {
    double number = t->value, hundredths = round(100 * (number - floor(number)));
    bool has_fraction = number != floor(number);
    s->has_numbers = true;
    s->largest = fmax(s->largest, number);
    s->has_fractions |= has_fraction;
    if (number >= SERIAL_2000) {
        note_day(s, 0, floor(number) - SERIAL_1970);
        note_day(s, 1, floor(number) - SERIAL_1970);
    }
    /* Below 1 it may be a spreadsheet's fraction among typed hours. */
    if (number >= 1 && (hundredths >= 60 || (t->decimals > 2 && has_fraction)))
        s->impossible |= 1U << IN_HH_DOT_MM;
    if (number >= 1 && t->decimals == 1 && hundredths == 50) s->unlikely |= 1U << IN_HH_DOT_MM;
    if (number >= 1 && fmod(hundredths, 25) != 0) s->unlikely |= 1U << IN_HOURS;
    if (has_fraction || fmod(number, 100) >= 60 || number > 2400) s->impossible |= 1U << IN_HHMM;
    if (fmod(fmod(number, 100), 15) != 0 && number != 2359) s->unlikely |= 1U << IN_HHMM;
    if (t->is_padded || number > 2 * 1440) s->impossible |= 1U << IN_MINUTES;
    if (fmod(number, 15) != 0 || number > 1440) s->unlikely |= 1U << IN_MINUTES;
    if (fmod(number, 60) != 0 && number != SECONDS_A_DAY - 1) s->unlikely |= 1U << IN_SECONDS;
}

static void note_time(clock_style *s, const typed_time *t) {
    if (t->kind == TIME_NUMBER) note_number(s, t);
    s->has_clock_times |= t->kind == TIME_OF_DAY;
    for (int order = 0; order < 2 && t->has_date; order++) note_day(s, order, t->day[order]);
    if (!t->has_zone) return;
    s->zones_differ |= s->has_zone && s->zone != t->zone;
    s->has_zone = true;
    s->zone = t->zone;
}

static bool has_meridiem(const typed_window *w) {
    return w->from.has_meridiem || w->to.has_meridiem;
}

void clock_note(clock_style *style, const typed_window *window) {
    const typed_time *from = &window->from, *to = &window->to;
    style->has_24_hour_times |= !has_meridiem(window) && (from->is_padded || to->is_padded ||
                                                          fmax(hours_of(from), hours_of(to)) >= 13);
    note_time(style, from);
    note_time(style, to);
}

/* Chooses the only reading that is possible, or else the only one that is likely. */
static clock_unit choose(const clock_style *s, clock_unit a, clock_unit b,
                         clock_unit if_both_likely) {
    unsigned both = 1U << a | 1U << b, out = s->impossible & both;
    if (!out) out = s->unlikely & both;
    return !out ? if_both_likely : out == both ? IN_UNKNOWN : out >> a & 1 ? b : a;
}

static clock_unit guess_unit(const clock_style *s) {
    if (s->largest <= 2 && (s->has_fractions || s->largest <= 1)) return IN_DAYS;
    if (s->largest <= 48) return choose(s, IN_HOURS, IN_HH_DOT_MM, IN_HH_DOT_MM);
    if (s->largest <= 2 * 1440) return choose(s, IN_HHMM, IN_MINUTES, IN_UNKNOWN);
    if (s->largest < SERIAL_2000 || s->largest > SERIAL_2100) return IN_SECONDS;
    return s->has_fractions ? IN_DAYS : s->unlikely >> IN_SECONDS & 1 ? IN_UNKNOWN : IN_SECONDS;
}

const char *clock_settle(clock_style *s) {
    const double least_unix_time = 1e9;
    if (s->zones_differ) return "the times are in different time zones; give them all in one";
    if (s->unit == IN_UNKNOWN) s->unit = guess_unit(s);
    if (s->unit == IN_UNKNOWN) {
        return s->largest <= 48 ? "9.5 and the like could be decimal hours, or hours and minutes; "
                                  "write 9:30, or add time_unit=hours or time_unit=hh.mm"
               : s->largest <= 2880 ? "900 and the like could be 9:00, or minutes since midnight; "
                                      "add time_unit=hhmm or time_unit=minutes"
                                    : "these numbers could be a spreadsheet's dates, or seconds "
                                      "since midnight; add time_unit=days or time_unit=seconds";
    }
    if (s->unit != IN_DAYS && s->largest >= SERIAL_2000) {
        /* These large numbers were noted as dates, but are not, unless they are Unix times. */
        double first = s->first_day[0] + SERIAL_1970;
        bool is_unix = s->unit == IN_SECONDS && first >= least_unix_time && first < INFINITY;
        s->origin = is_unix ? SECONDS_A_DAY * floor(first / SECONDS_A_DAY) : 0;
        return NULL;
    }
    /* A plan covers days and not months, so 04/01 and 05/01 are in January. */
    double spans[2];
    for (int i = 0; i < 2; i++)
        spans[i] = s->last_day[i] == INFINITY ? INFINITY : s->last_day[i] - s->first_day[i];
    s->date_order = spans[1] < spans[0];
    if (spans[s->date_order] == INFINITY)
        return "some dates have the day first and others the month; write them as 2027-01-31";
    if (spans[s->date_order] > 0) s->origin = SECONDS_A_DAY * s->first_day[s->date_order];
    return NULL;
}

/* To the minute if the decimals that were kept allow that, and else to the second. */
static double from_days(const clock_style *s, const typed_time *t) {
    double days = t->value;
    if (days >= SERIAL_2000)
        days -= s->origin != 0 ? SERIAL_1970 + s->origin / SECONDS_A_DAY : floor(days);
    double seconds = days * SECONDS_A_DAY, minute = 60 * round(seconds / 60);
    return fabs(minute - seconds) <= 0.5 * SECONDS_A_DAY * pow(10, -t->decimals) ? minute
                                                                                 : round(seconds);
}

static double seconds_of(const clock_style *s, const typed_time *t, const typed_time *dated) {
    double midnight =
        dated->has_date && s->origin != 0 ? SECONDS_A_DAY * dated->day[s->date_order] : s->origin;
    if (t->kind == TIME_OF_DAY) return midnight + t->value;
    switch (s->unit) {
    case IN_DAYS: return midnight + from_days(s, t);
    case IN_HOURS: return midnight + round(HOUR * t->value);
    case IN_HH_DOT_MM:
        return midnight +
               (t->value < 1 && !t->is_padded ? from_days(s, t) : from_hhmm(round(100 * t->value)));
    case IN_HHMM: return midnight + from_hhmm(t->value);
    case IN_MINUTES: return midnight + round(60 * t->value);
    default: return t->value < midnight ? midnight + t->value : t->value;
    }
}

bool clock_resolve(const clock_style *style, const typed_window *w, double out[2]) {
    const typed_time *from = &w->from, *to = &w->to;
    out[0] = from->kind ? seconds_of(style, from, from) : 0;
    out[1] = to->kind ? seconds_of(style, to, to->has_date ? to : from) : INFINITY;
    double start = fmod(out[0], SECONDS_A_DAY), end = fmod(out[1], SECONDS_A_DAY);
    if (out[1] == style->origin) out[1] += SECONDS_A_DAY; /* until midnight */
    if (out[1] >= out[0]) return true;
    if (to->has_date) return false;
    /* 11:00-9:00 is more likely a slip than a window that ends in the evening. */
    bool is_dial = !to->has_meridiem && !to->is_padded &&
                   (to->kind == TIME_OF_DAY || style->unit == IN_HH_DOT_MM);
    if (is_dial && start < 13 * HOUR && end < 8 * HOUR) {
        out[1] += HALF_DAY;
    } else if (out[1] + SECONDS_A_DAY - out[0] <= HALF_DAY) {
        out[1] += SECONDS_A_DAY;
    }
    return out[1] >= out[0];
}

bool clock_may_be_afternoon(const clock_style *style, const typed_window *w) {
    const typed_time *first = w->from.kind ? &w->from : &w->to;
    /* From 6 it is taken for the morning, and so is a window that lasts until 8 or later. */
    return !style->has_24_hour_times && !has_meridiem(w) && !first->has_date &&
           (first->kind == TIME_OF_DAY || style->unit == IN_HH_DOT_MM) && hours_of(first) >= 1 &&
           hours_of(first) < 6 && hours_of(&w->to) < 8;
}
