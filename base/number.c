#include "base/number.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char *name_of_special(double value) {
    if (isnan(value)) return "nan";
    return value > 0 ? "inf" : "-inf";
}

const char *number_exact(double value, bool single, char buffer[NUMBER_SIZE]) {
    if (!isfinite(value)) return name_of_special(value);
    if (value == trunc(value) && fabs(value) < (single ? 1e8 : 1e16)) {
        snprintf(buffer, NUMBER_SIZE, "%.1f", value);
        return buffer;
    }
    for (int digits = single ? 6 : 15; digits <= 17; digits++) {
        snprintf(buffer, NUMBER_SIZE, "%.*g", digits, value);
        if (single ? strtof(buffer, NULL) == (float)value : strtod(buffer, NULL) == value) break;
    }
    return buffer;
}

const char *number_brief(double value, char buffer[NUMBER_SIZE]) {
    if (!isfinite(value)) return name_of_special(value);
    snprintf(buffer, NUMBER_SIZE, fabs(value) >= 1000 && fabs(value) < 1e7 ? "%.0f" : "%.4g", value);
    return buffer;
}

const char *number_bytes(uint64_t value, char buffer[NUMBER_SIZE]) {
    int unit = 0;
    double scaled = (double)value;
    for (; scaled >= 1024; unit++) scaled /= 1024;
    if (unit)
        snprintf(buffer, NUMBER_SIZE, "%.1f%c", scaled, " kMGTPE"[unit]);
    else
        snprintf(buffer, NUMBER_SIZE, "%" PRIu64, value);
    return buffer;
}

gdbg_status *number_parse_int(const char *text, int64_t least, int64_t most, int64_t *out) {
    char *end = NULL;
    errno = 0;
    long long value = strtoll(text, &end, 10);
    if (end == text || *end) return INVALID("'%s' is not a whole number", text);
    if (value < least) return INVALID("%s is less than %" PRId64, text, least);
    if (value > most || errno) return INVALID("%s is more than %" PRId64, text, most);
    *out = value;
    return NULL;
}

gdbg_status *number_parse_tolerance(const char *text, double *out) {
    char *end = NULL;
    double value = strtod(text, &end);
    if (end == text || *end || !isfinite(value) || value < 0)
        return INVALID("'%s' is not a tolerance such as 0.001 or 0", text);
    *out = value;
    return NULL;
}

gdbg_status *number_parse_bytes(const char *text, uint64_t *out) {
    static const char units[] = "KMGT";
    char *end = NULL;
    double size = strtod(text, &end);
    const char *unit = end != text && *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) size = ldexp(size, 10 * (int)(unit - units + 1));
    const char *rest = end + (unit != NULL);
    bool well_formed = end != text && (!*rest || strcasecmp(rest, "B") == 0 || (unit && strcasecmp(rest, "iB") == 0));
    if (!well_formed || !(size >= 0 && size < 0x1p63)) return INVALID("'%s' is not a size such as 500M or 4G", text);
    *out = (uint64_t)size;
    return NULL;
}
