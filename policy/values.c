#include "policy/values.h"

#include "host/clock.h"
#include "policy/numbers.h"
#include "policy/settings.h"
#include "policy/spelling.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define WORDS(...) ((const struct gg_word[]){__VA_ARGS__, {NULL, 0}})
#define LONGEST_TIME (86400 * GG_SECOND)

static const struct gg_word *const switch_words =
    WORDS({"on", 1}, {"yes", 1}, {"true", 1}, {"1", 1}, {"off", 0}, {"no", 0}, {"false", 0},
          {"0", 0}, {"none", 0});

/* Largest first. The empty unit is that of a bare number. */
static const struct gg_word *const time_units =
    WORDS({"s", GG_SECOND}, {"ms", GG_MS}, {"us", GG_US}, {"\xc2\xb5s", GG_US}, {"", GG_MS});
/* Not accepted, but understood well enough for a suggestion. */
static const struct gg_word *const spelled_time_units =
    WORDS({"sec", GG_SECOND}, {"msec", GG_MS}, {"milli", GG_MS}, {"usec", GG_US}, {"micro", GG_US},
          {"min", 60 * GG_SECOND}, {"ns", 1}, {"s", GG_SECOND}, {"u", GG_US}, {"", GG_MS});
static const struct gg_word *const spelled_count_units =
    WORDS({"ki", 1 << 10}, {"mi", 1 << 20}, {"gi", 1 << 30}, {"k", 1000}, {"m", 1000000},
          {"g", 1000000000}, {"", 1});

enum { COLDEST_LIMIT = 20, HOTTEST_LIMIT = 120 };
static const struct gg_word *const temperature_units = WORDS({"", 1}, {"c", 1}, {"\xc2\xb0", 1},
                                                             {"\xc2\xb0"
                                                              "c",
                                                              1},
                                                             {"\xe2\x84\x83", 1});

static const struct gg_word *find_word(const struct gg_word *words, const char *text)
{
    for (; words && words->text; words++)
        if (gg_same_word(text, words->text))
            return words;
    return NULL;
}

/* Numbers */

struct decimal {
    uint64_t digits, divisor;
    const char *unit; /* all that follows */
};

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* In "10,000" the comma is as likely to mark thousands as a fraction. */
static bool marks_thousands(const char *mark, uint64_t digits_before)
{
    return (*mark == ',' || *mark == '_' || *mark == ' ') && digits_before &&
           strspn(mark + 1, "0123456789") == 3;
}

static bool read_decimal(const char *text, bool skip_thousands, struct decimal *decimal)
{
    *decimal = (struct decimal){.divisor = 1};
    bool in_fraction = false, any = false;
    for (text += *text == '+';; text++) {
        if (is_digit(*text)) {
            if (decimal->digits > UINT64_MAX / 10 - 1 || decimal->divisor > UINT64_MAX / 10)
                return false;
            decimal->digits = decimal->digits * 10 + (uint64_t)(*text - '0');
            decimal->divisor *= in_fraction ? 10 : 1;
            any = true;
        } else if (!in_fraction && marks_thousands(text, decimal->digits)) {
            if (!skip_thousands)
                return false;
        } else if (!in_fraction && (*text == '.' || *text == ',')) {
            in_fraction = true;
        } else {
            break;
        }
    }
    while (gg_is_blank(*text))
        text++;
    decimal->unit = text;
    return any;
}

static bool scale(struct decimal decimal, uint64_t unit, uint64_t *number)
{
    for (; decimal.divisor > 1 && unit % 10 == 0; unit /= 10)
        decimal.divisor /= 10;
    if (__builtin_mul_overflow(decimal.digits, unit, number))
        return false;
    *number /= decimal.divisor;
    return true;
}

/* Makes what it can of "-5", "1,000,000", "1e6" or "2 seconds". `units` ends with the empty one. */
static bool guess_number(const char *text, const struct gg_word *units, uint64_t *number)
{
    struct decimal decimal, exponent;
    if (!read_decimal(text + (*text == '-'), true, &decimal))
        return false;
    if (gg_lower(*decimal.unit) == 'e' && read_decimal(decimal.unit + 1, false, &exponent)) {
        for (uint64_t i = 0; i < exponent.digits && decimal.digits; i++)
            if (__builtin_mul_overflow(decimal.digits, 10, &decimal.digits))
                return false;
        decimal.unit = exponent.unit;
    }
    while (*units->text && !gg_starts_with(decimal.unit, units->text))
        units++;
    return scale(decimal, units->number, number) && *number;
}

static bool parse_time(const char *text, uint64_t *ns)
{
    struct decimal decimal;
    if (!read_decimal(text, false, &decimal))
        return false;
    const struct gg_word *unit = find_word(time_units, decimal.unit);
    if (!unit || !scale(decimal, unit->number, ns))
        return false;
    *ns -= *ns % GG_US;
    return *ns && *ns <= LONGEST_TIME;
}

static void show_time(uint64_t ns, char text[GG_NUMBER_SIZE])
{
    const struct gg_word *unit = time_units;
    while (ns % unit->number && unit->number > GG_US)
        unit++;
    snprintf(text, GG_NUMBER_SIZE, "%" PRIu64 "%s", ns / unit->number, unit->text);
}

static bool guess_time(const char *refused, uint64_t *ns)
{
    return guess_number(refused, spelled_time_units, ns);
}

static bool parse_count(const char *text, uint64_t *count)
{
    struct decimal decimal;
    return read_decimal(text, false, &decimal) && decimal.divisor == 1 && !*decimal.unit &&
           scale(decimal, 1, count);
}

static void show_count(uint64_t count, char text[GG_NUMBER_SIZE])
{
    snprintf(text, GG_NUMBER_SIZE, "%" PRIu64, count);
}

static bool guess_count(const char *refused, uint64_t *count)
{
    return guess_number(refused, spelled_count_units, count);
}

static bool parse_share(const char *text, uint64_t *share)
{
    struct decimal decimal;
    return read_decimal(text, false, &decimal) && (!*decimal.unit || !strcmp(decimal.unit, "%")) &&
           scale(decimal, GG_WHOLE_SHARE / 100, share) && *share >= GG_WHOLE_SHARE / 100 &&
           *share <= GG_WHOLE_SHARE;
}

static void show_share(uint64_t share, char text[GG_NUMBER_SIZE])
{
    unsigned percent = (unsigned)(share / 100), hundredths = (unsigned)(share % 100);
    snprintf(text, GG_NUMBER_SIZE, hundredths ? "%u.%02u%%" : "%u%%", percent, hundredths);
}

/* 0.5 is most likely a half. */
static bool guess_share(const char *refused, uint64_t *share)
{
    if (!guess_number(refused, WORDS({"", GG_WHOLE_SHARE}), share))
        return false;
    if (*share >= GG_WHOLE_SHARE || strchr(refused, '%'))
        *share /= 100;
    *share = gg_min(gg_max(*share, GG_WHOLE_SHARE / 100), GG_WHOLE_SHARE);
    return true;
}

static bool parse_reserve(const char *text, uint64_t *reserve)
{
    if (!strchr(text, '%'))
        return parse_count(text, reserve) && *reserve < GG_RESERVE_IS_SHARE;
    bool valid = parse_share(text, reserve) && *reserve < GG_WHOLE_SHARE;
    *reserve |= GG_RESERVE_IS_SHARE;
    return valid;
}

static void show_reserve(uint64_t reserve, char text[GG_NUMBER_SIZE])
{
    (reserve & GG_RESERVE_IS_SHARE ? show_share : show_count)(reserve & ~GG_RESERVE_IS_SHARE, text);
}

static bool guess_reserve(const char *refused, uint64_t *reserve)
{
    bool guessed = guess_share(refused, reserve);
    *reserve |= GG_RESERVE_IS_SHARE;
    return guessed;
}

/* A fraction is dropped, since the limit is one to stay under. */
static bool parse_temperature(const char *text, uint64_t *celsius)
{
    struct decimal decimal;
    return read_decimal(text, false, &decimal) && find_word(temperature_units, decimal.unit) &&
           scale(decimal, 1, celsius) && *celsius >= COLDEST_LIMIT && *celsius <= HOTTEST_LIMIT;
}

/* No GPU survives such a number in degrees Celsius, so it is Fahrenheit or hwmon's thousandths. */
static bool guess_temperature(const char *refused, uint64_t *celsius)
{
    if (!guess_number(refused, WORDS({"", 1}), celsius))
        return false;
    if (*celsius > HOTTEST_LIMIT)
        *celsius = *celsius >= 1000 ? *celsius / 1000 : (*celsius - 32) * 5 / 9;
    return true;
}

static bool parse_name(const char *text, uint64_t *number)
{
    (void)text;
    *number = GG_TEXT_AS_TYPED;
    return true;
}

/* Whoever types LOG=1 does not want a file named 1. */
static bool parse_text(const char *text, uint64_t *number)
{
    *number = GG_TEXT_AS_TYPED;
    return !find_word(switch_words, text);
}

/* The kinds */

const struct gg_value_kind gg_time_kind = {
    .placeholder = "TIME",
    .forms = "a time from 1us to 86400s, such as 500us, 100ms or 2s",
    .words = WORDS({"auto", 0}),
    .parse = parse_time,
    .show = show_time,
    .guess = guess_time,
};

const struct gg_value_kind gg_time_limit_kind = {
    .placeholder = "TIME",
    .forms = "a time such as 640ms or 10s, none or auto",
    .words = WORDS({"none", 0}, {"off", 0}, {"auto", GG_WATCHDOG_DETECT},
                   {"detected", GG_WATCHDOG_DETECT}),
    .parse = parse_time,
    .show = show_time,
    .guess = guess_time,
};

const struct gg_value_kind gg_count_limit_kind = {
    .placeholder = "COUNT",
    .forms = "a whole number such as 65536, or none",
    .words = WORDS({"none", 0}, {"off", 0}),
    .parse = parse_count,
    .show = show_count,
    .guess = guess_count,
};

const struct gg_value_kind gg_share_kind = {
    .placeholder = "PERCENT",
    .forms = "a percentage from 1% to 100%",
    .words = WORDS({"100%", GG_WHOLE_SHARE}, {"none", GG_WHOLE_SHARE}),
    .parse = parse_share,
    .show = show_share,
    .guess = guess_share,
};

const struct gg_value_kind gg_reserve_kind = {
    .placeholder = "UNITS",
    .forms = "a count such as 8, or a percentage from 1% to 99%",
    .words = WORDS({"0", 0}, {"0%", 0}, {"off", 0}),
    .parse = parse_reserve,
    .show = show_reserve,
    .guess = guess_reserve,
};

const struct gg_value_kind gg_temperature_kind = {
    .placeholder = "CELSIUS",
    .forms = "degrees Celsius from 20 to 120, or none",
    .words = WORDS({"none", 0}, {"off", 0}),
    .parse = parse_temperature,
    .show = show_count,
    .guess = guess_temperature,
};

const struct gg_value_kind gg_name_kind = {
    .placeholder = "NAME",
    .forms = "a name, or none",
    .storage = GG_AS_TEXT,
    .words = WORDS({"none", GG_TEXT_NONE}),
    .parse = parse_name,
};

const struct gg_value_kind gg_switch_kind = {
    .forms = "on or off",
    .words = WORDS({"on", true}, {"off", false}),
};

const struct gg_value_kind gg_progress_kind = {
    .forms = "on, off or auto",
    .words = WORDS({"auto", GG_PROGRESS_AUTO}, {"on", GG_PROGRESS_ON}, {"off", GG_PROGRESS_OFF}),
};

const struct gg_value_kind gg_split_kind = {
    .placeholder = "MODE",
    .forms = "auto, off or force",
    .words = WORDS({"auto", GG_SPLIT_AUTO}, {"off", GG_SPLIT_OFF}, {"force", GG_SPLIT_FORCE},
                   {"on", GG_SPLIT_AUTO}),
};

const struct gg_value_kind gg_level_kind = {
    .placeholder = "LEVEL",
    .forms = "silent, error, warn, info or debug",
    .words = WORDS({"silent", GG_SILENT}, {"error", GG_ERROR}, {"warn", GG_WARN}, {"info", GG_INFO},
                   {"debug", GG_DEBUG}, {"off", GG_SILENT}),
};

const struct gg_value_kind gg_globs_kind = {
    .placeholder = "GLOBS",
    .forms = "globs with commas between them, such as scan_*,reduce",
    .storage = GG_AS_TEXT,
    .words = WORDS({"none", GG_TEXT_NONE}, {"off", GG_TEXT_NONE}),
    .parse = parse_text,
};

const struct gg_value_kind gg_log_kind = {
    .placeholder = "FILE",
    .forms = "the path of a file, such as gpuguard-%p.jsonl, or none",
    .storage = GG_AS_PATH_PATTERN,
    .words = WORDS({"none", GG_TEXT_NONE}, {"off", GG_TEXT_NONE}),
    .parse = parse_text,
};

const struct gg_value_kind gg_cache_kind = {
    .placeholder = "FOLDER",
    .forms = "the path of a folder, or off",
    .storage = GG_AS_PATH,
    .words = WORDS({"off", GG_TEXT_NONE}, {"on", GG_TEXT_DEFAULT}),
    .parse = parse_text,
};

const struct gg_value_kind gg_folder_kind = {
    .placeholder = "FOLDER",
    .forms = "the path of a folder",
    .storage = GG_AS_PATH,
    .parse = parse_text,
};

/* Any kind */

static bool is_stray(char c)
{
    return gg_is_blank(c) || c == '"' || c == '\'';
}

bool gg_value_tidy(const char *typed, char text[GG_VALUE_SIZE])
{
    while (is_stray(*typed))
        typed++;
    size_t length = strlen(typed);
    while (length && is_stray(typed[length - 1]))
        length--;
    size_t kept = length < GG_VALUE_SIZE ? length : GG_VALUE_SIZE - 1;
    memcpy(text, typed, kept);
    text[kept] = '\0';
    return kept == length;
}

bool gg_value_parse(const struct gg_value_kind *kind, const char *text, uint64_t *number)
{
    const struct gg_word *word = find_word(kind->words, text);
    const struct gg_word *synonym = find_word(switch_words, text);
    if (!word && synonym)
        word = find_word(kind->words, synonym->number ? "on" : "off");
    if (!word)
        return kind->parse && kind->parse(text, number);
    *number = word->number;
    return true;
}

void gg_value_show(const struct gg_value_kind *kind, uint64_t number, char text[GG_NUMBER_SIZE])
{
    const struct gg_word *word = kind->words;
    while (word && word->text && word->number != number)
        word++;
    text[0] = '\0';
    if (word && word->text)
        snprintf(text, GG_NUMBER_SIZE, "%s", word->text);
    else if (kind->show)
        kind->show(number, text);
}

bool gg_value_suggest(const struct gg_value_kind *kind, const char *refused,
                      char text[GG_NUMBER_SIZE])
{
    uint64_t number;
    if (kind->guess && kind->guess(refused, &number)) {
        gg_value_show(kind, number, text);
        return gg_value_parse(kind, text, &number);
    }
    struct gg_guess guess = {.typed = refused, .length = strlen(refused)};
    for (const struct gg_word *word = kind->words; word && word->text; word++)
        gg_guess_offer(&guess, word->text);
    if (!guess.best || kind->storage != GG_AS_NUMBER)
        return false;
    snprintf(text, GG_NUMBER_SIZE, "%s", guess.best);
    return true;
}
