/* clock.h: times of day and windows as people and spreadsheets write them: 9am, 9:00-12:30, 09.30,
 * "before noon", 0.375, 2027-01-04 09:00.
 *
 * A bare number or a date such as 04/01/2027 can be read in several ways, and the sheet's other
 * times decide. So every window is scanned and noted, the style is settled, and then each is
 * resolved. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { SECONDS_A_DAY = 86400, MOST_CELL_WINDOWS = 16 };

/* What a bare number counts. "days" are a spreadsheet's, and "hh.mm" reads 9.30 as 9:30. */
typedef enum {
    IN_DAYS,
    IN_HOURS,
    IN_HH_DOT_MM,
    IN_HHMM,
    IN_MINUTES,
    IN_SECONDS,
    IN_UNKNOWN
} clock_unit;
extern const char *const clock_unit_names[];

typedef struct {
    enum { TIME_ABSENT, TIME_OF_DAY, TIME_NUMBER } kind;
    double value; /* seconds since midnight, or the number */
    int decimals;
    bool is_padded, has_meridiem; /* as in 09, and in 9am */
    bool has_date, has_zone, is_date_alone;
    double day[2]; /* since 1970, with the day first and with the month first; NAN if no date */
    int zone;      /* minutes east */
} typed_time;

typedef struct {
    typed_time from, to;
} typed_window;

/* What a time means when it is alone in its cell. */
typedef enum { EDGE_BOTH, EDGE_EARLIEST, EDGE_LATEST } window_edge;

/* The number of windows in a cell, which is 0 for "" or "any time"; -1 if it is something else. */
int clock_scan(const char *cell, window_edge edge, typed_window out[MOST_CELL_WINDOWS]);

/* Start from clock_style_new. */
typedef struct {
    clock_unit unit;
    bool has_clock_times, has_numbers, has_zone, zones_differ;
    bool has_24_hour_times; /* as 09:00 or 14:00 */
    int zone;
    double largest;      /* of the bare numbers */
    bool has_fractions;  /* among them */
    unsigned impossible; /* a bit for each unit that some number rules out */
    unsigned unlikely;   /* the same, for a unit in which it is no usual time */
    double first_day[2], last_day[2];
    int date_order;
    double origin; /* the midnight that a time without a date counts from */
} clock_style;

clock_style clock_style_new(void);
void clock_note(clock_style *style, const typed_window *window);
/* Chooses the unit, unless it is set. Returns NULL, or why the times are ambiguous. */
const char *clock_settle(clock_style *style);
/* Seconds since midnight or, if the dates differ, since 1970. An open end is 0 or INFINITY.
 * 9-5 ends in the afternoon, and 22:00-02:00 the next day. False if it ends before it starts. */
bool clock_resolve(const clock_style *style, const typed_window *window, double out[2]);
/* Whether a window such as 2-4 or "before 3" could be at night or in the afternoon: it has no am or
 * pm, and no other time shows that the sheet has a 24-hour clock. */
bool clock_may_be_afternoon(const clock_style *style, const typed_window *window);
