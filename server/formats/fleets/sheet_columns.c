#include "server/formats/fleets/sheet_columns.h"

#include "server/formats/fleets/clock.h"
#include "server/formats/fleets/quantity.h"
#include "server/formats/words.h"

#include <strings.h>

const char *const sheet_column_options[] = {"window_column",  "earliest_column", "latest_column",
                                            "service_column", "load_column",     "pickup_column"};

enum { NO_ROLE = SHEET_ROLES };

#define EARLIEST_WORDS                                                                          \
    " ready readytime earliest early open opens opening from start begin after twstart von ab " \
    "beginn frühestens desde début debut "
#define LATEST_WORDS                                                                              \
    " due duedate duetime latest late close closes closing until till to end before by deadline " \
    "twend bis ende spätestens hasta fin "
#define WINDOW_WORDS                                                                   \
    " window windows timewindow timewindows tw slot timeslot appointment zeitfenster " \
    "lieferfenster öffnungszeiten créneau horario "
#define TIME_FILLERS                                                                               \
    " time times date datetime hour hours at not no later earlier than deliver delivery pickup "   \
    "visit service arrive arrival must of day shop store business available preferred requested "  \
    "customer min max mins minutes seconds sec h s hh mm zeit uhrzeit lieferung drop dropoff off " \
    "collection promised scheduled booked "
#define SERVICE_WORDS                                                                           \
    " service servicetime duration dwell stay unload unloading handling standzeit servicezeit " \
    "entladezeit abladezeit dauer durée duración "
#define MINUTE_WORDS " min mins minutes minuten "
#define SERVICE_FILLERS                                                                            \
    " time stop at on site onsite visit delivery job task per in of est estimated length m s sec " \
    "secs seconds h hr hrs hours drop dropoff off "
#define LOAD_WORDS                                                                                 \
    " demand demands load loads weight kg kgs lb lbs tonnes volume vol cbm m\u00B3 litres liters " \
    "quantity qty amount units pallet pallets parcels packages boxes crates cartons cases items "  \
    "bags totes kegs passengers cube cubic cuft pieces pcs colli bedarf gewicht menge paletten "   \
    "pakete volumen poids peso demanda demande "
#define DELIVERY_WORDS " delivery deliveries deliver drop dropoff "
#define PICKUP_WORDS " pickup pickups pick collect collection return returns backhaul abholung "
#define LOAD_FILLERS                                                                            \
    " total customer order parcel package cargo gross net of in m l t g size no nr num number " \
    "count to up off anzahl feet ft meters metres "

static const char DIGITS[] = "0123456789";

/* What a column's first cells hold. A clock time has a colon, or am or pm. */
typedef struct {
    bool has_digits, has_clock_times, has_ranges;
    bool has_other_text;
} column_cells;

static column_cells look_at(const stop_table *t, int column) {
    enum { ENOUGH = 100 };
    column_cells seen = {0};
    for (int32_t row = 0, filled = 0; row < t->row_count && filled < ENOUGH; row++) {
        const char *cell = stop_table_cell(t, row, column);
        if (!*cell) continue;
        typed_window windows[MOST_CELL_WINDOWS];
        int count = clock_scan(cell, EDGE_EARLIEST, windows);
        if (!strpbrk(cell, DIGITS)) {
            seen.has_ranges |= count > 0; /* as "morning" or "PM" */
            continue;
        }
        filled++;
        seen.has_digits = true;
        seen.has_other_text |= count < 0;
        if (count <= 0) continue;
        seen.has_clock_times |=
            strchr(cell, ':') || windows->from.has_meridiem || windows->to.has_meridiem;
        seen.has_ranges |= windows->to.kind != TIME_ABSENT;
    }
    return seen;
}

static int role_by_edge(const char *heading) {
    bool is_early = words_contain(heading, EARLIEST_WORDS " earlier ");
    bool is_late = words_contain(heading, LATEST_WORDS " later ");
    if (words_contain(heading, " than ") ||
        (words_contain(heading, " not ") && is_early != is_late))
        return words_contain(heading, " earlier before ") ? SHEET_EARLIEST : SHEET_LATEST;
    return is_early == is_late ? SHEET_WINDOW : is_early ? SHEET_EARLIEST : SHEET_LATEST;
}

static int role_by_heading(const char *heading, column_cells cells) {
    if (words_contain(heading, WINDOW_WORDS " ready readytime duetime deadline earliest latest ") ||
        words_match_phrase(heading, EARLIEST_WORDS LATEST_WORDS " earlier later ", TIME_FILLERS)) {
        /* The day that a shop opened is no constraint on a visit. */
        bool is_history = words_contain(heading, " date ") &&
                          words_contain(heading, " opening open start end closing ") &&
                          !cells.has_clock_times;
        return is_history ? NO_ROLE : role_by_edge(heading);
    }
    if (cells.has_ranges && cells.has_clock_times && !cells.has_other_text) return SHEET_WINDOW;
    if (words_match_phrase(heading, SERVICE_WORDS MINUTE_WORDS, SERVICE_FILLERS) ||
        (words_match_phrase(heading, " stop site ", SERVICE_FILLERS) &&
         words_contain(heading, " time ")) ||
        (words_match_phrase(heading, " time ", SERVICE_FILLERS) &&
         words_contain(heading, MINUTE_WORDS)))
        return SHEET_SERVICE;
    if ((cells.has_clock_times || cells.has_ranges) &&
        words_match_phrase(
            heading,
            " time times hours when deliver delivery pickup visit uhrzeit zeit lieferzeit ",
            TIME_FILLERS))
        return SHEET_WINDOW;
    /* "Delivery no." is a reference, and "No. of pallets" a load. */
    bool is_load =
        (words_match_phrase(heading, LOAD_WORDS, LOAD_FILLERS DELIVERY_WORDS PICKUP_WORDS) &&
         !strpbrk(heading, "$") && !words_contain(heading, " \u20AC \u00A3 eur usd gbp ")) ||
        words_match_phrase(heading, DELIVERY_WORDS PICKUP_WORDS, " up off ") ||
        strcasecmp(heading, "m3") == 0;
    return !is_load ? NO_ROLE : words_contain(heading, PICKUP_WORDS) ? SHEET_PICKUP : SHEET_LOAD;
}

static bool add_column(const stop_table *t, sheet_columns *c, int role, int column, fault *f) {
    if (c->count[role] == (role == SHEET_SERVICE ? 1 : MOST_SHEET_LOADS)) {
        return fault_in_line(f, t->header_line, column + 1,
                             "both \"%.60s\" and \"%.60s\" could be meant; choose with %s=",
                             stop_table_heading(t, c->of[role][0]), stop_table_heading(t, column),
                             sheet_column_options[role]);
    }
    c->of[role][c->count[role]++] = column;
    return true;
}

/* The longest heading that a list of headings begins with, since one may have a comma in it. */
static int column_at_start_of(const stop_table *t, const char *list, size_t *size) {
    int found = -1;
    *size = 0;
    for (int column = 0; column < t->column_count; column++) {
        composed_text room;
        const char *heading = text_composed(stop_table_heading(t, column), &room);
        size_t length = strlen(heading);
        if (length <= *size || strncasecmp(heading, list, length) != 0 ||
            (list[length] && list[length] != ','))
            continue;
        found = column;
        *size = length;
    }
    return found;
}

static bool add_chosen(const stop_table *t, const char *list, int role, sheet_columns *c,
                       fault *f) {
    composed_text room;
    if (strcmp(list, "none") == 0) return true;
    for (list = text_composed(list, &room); *list; list += strspn(list, ", ")) {
        size_t size;
        int column = column_at_start_of(t, list, &size);
        if (column < 0) {
            fault_in_line(f, t->header_line, 0, "%s has \"%.60s\", but no column is called so",
                          sheet_column_options[role], list);
            return fault_point_at(f, "/%s", sheet_column_options[role]);
        }
        if (!add_column(t, c, role, column, f)) return false;
        c->is_chosen[column] = true;
        list += size;
    }
    return true;
}

static bool varies(const stop_table *t, int column) {
    const char *first = "";
    for (int32_t row = 0; row < t->row_count; row++) {
        const char *cell = stop_table_cell(t, row, column);
        if (!*first) first = cell;
        if (*cell && strcasecmp(cell, first) != 0) return true;
    }
    return false;
}

static bool looks_like_constraint(const stop_table *t, int column, column_cells cells) {
    const char *heading = stop_table_heading(t, column);
    bool is_rule =
        words_contain(heading,
                      " priority skill skills vehicle driver capacity precedence predecessor ") ||
        words_match_phrase(heading, " date day datum ", TIME_FILLERS) ||
        words_match_phrase(heading, PICKUP_WORDS, " is up ") ||
        (cells.has_digits && words_contain(heading, LOAD_WORDS SERVICE_WORDS " time hours ") &&
         !words_contain(heading, " due "));
    return cells.has_clock_times || (is_rule && varies(t, column));
}

/* As a column "Weight unit" that has kg in some rows and t in others. */
static bool mixes_units(const stop_table *t, int column) {
    if (!words_match_phrase(stop_table_heading(t, column), " unit units uom einheit ",
                            LOAD_WORDS " of measure ") ||
        !varies(t, column))
        return false;
    for (int32_t row = 0; row < t->row_count; row++) {
        if (quantity_load_unit_in(stop_table_cell(t, row, column)).measure) return true;
    }
    return false;
}

/* Two columns of single times, as under "TW1" and "TW2" or one merged heading, are a window's ends.
 */
static void pair_single_times(const stop_table *t, sheet_columns *c) {
    const int *of = c->of[SHEET_WINDOW];
    if (c->count[SHEET_WINDOW] != 2 || c->count[SHEET_EARLIEST] || c->count[SHEET_LATEST]) return;
    for (int32_t row = 0; row < t->row_count; row++) {
        typed_window windows[MOST_CELL_WINDOWS];
        if (clock_scan(stop_table_cell(t, row, of[0]), EDGE_EARLIEST, windows) > 0 &&
            windows->to.kind)
            return;
    }
    c->of[SHEET_EARLIEST][c->count[SHEET_EARLIEST]++] = of[0];
    c->of[SHEET_LATEST][c->count[SHEET_LATEST]++] = of[1];
    c->count[SHEET_WINDOW] = 0;
}

static bool is_name(const char *heading) {
    return words_match_phrase(heading, " name label description customer client company kunde ",
                              " stop site ");
}

bool sheet_columns_find(const stop_table *t, const sheet_choices *choices, warnings *w,
                        sheet_columns *out, fault *f) {
    bool ok = true;
    *out = (sheet_columns){.description = -1, .kind = -1};
    for (int role = 0; role < SHEET_ROLES; role++) {
        if (choices->columns[role] && !add_chosen(t, choices->columns[role], role, out, f))
            return false;
    }
    buffer ignored = {0};
    for (int column = 0, role = NO_ROLE; ok && column < t->column_count; column++) {
        if (out->is_chosen[column] || t->columns[column].holds != HOLDS_OTHER) continue;
        const char *heading = stop_table_heading(t, column);
        column_cells cells = look_at(t, column);
        bool shares_heading = !*heading && role == SHEET_WINDOW && cells.has_clock_times;
        if (!shares_heading)
            role = cells.has_digits || cells.has_ranges || words_contain(heading, WINDOW_WORDS)
                       ? role_by_heading(heading, cells)
                       : NO_ROLE;
        if (role != NO_ROLE) {
            ok = choices->columns[role] || add_column(t, out, role, column, f);
        } else if (!cells.has_digits && !choices->columns[SHEET_LOAD] && mixes_units(t, column)) {
            ok = fault_in_line(f, t->header_line, column + 1,
                               "\"%.60s\" names several units; give all loads in one, or put each "
                               "unit beside its number, as in 2 t",
                               heading);
        } else if (looks_like_constraint(t, column, cells)) {
            buffer_printf(&ignored, "%s\"%.40s\"", ignored.size ? ", " : "", heading);
        } else if (words_match_phrase(heading, " type kind action activity typ art ",
                                      " stop job task order of ")) {
            out->kind = column;
        } else if (out->description < 0 && is_name(heading)) {
            out->description = column;
        }
    }
    if (ignored.size) {
        warn_user(w, "ignored_field",
                  "the plan takes no account of %.200s; window_column=, service_column= and "
                  "load_column= choose columns to use",
                  ignored.data);
    }
    if (ignored.failed) ok = fault_no_memory(f);
    buffer_free(&ignored);
    if (!choices->columns[SHEET_WINDOW]) pair_single_times(t, out);
    return ok;
}

void sheet_columns_find_naming(const stop_table *t, bool naming[MOST_TABLE_COLUMNS]) {
    for (int column = 0; column < t->column_count; column++) {
        const char *heading = stop_table_heading(t, column);
        naming[column] = t->columns[column].holds == HOLDS_ID || is_name(heading) ||
                         words_match_phrase(heading, " type kind role category typ art depot ",
                                            " is stop location ");
    }
}

bool sheet_columns_name_depot(const stop_table *t, int32_t row, bool loosely, const bool *naming) {
    static const char DEPOTS[] = " depot dépôt depósito warehouse lager hub ";
    for (int column = 0; column < t->column_count; column++) {
        const char *cell = naming[column] ? stop_table_cell(t, row, column) : "";
        if (!*cell) continue;
        if (words_contain(stop_table_heading(t, column), " depot ")) {
            if (words_match_phrase(cell, " yes y true x ja ", "") ||
                (strcmp(cell, "1") == 0 && loosely))
                return true;
        } else if (loosely ? words_contain(cell, DEPOTS)
                           : words_match_phrase(cell, DEPOTS, " the our main central start end ")) {
            return true;
        }
    }
    return false;
}

bool sheet_columns_name_pickup(const stop_table *t, const sheet_columns *c, int32_t row) {
    return c->kind >= 0 && !c->count[SHEET_PICKUP] &&
           words_match_phrase(stop_table_cell(t, row, c->kind), PICKUP_WORDS, " up ");
}
