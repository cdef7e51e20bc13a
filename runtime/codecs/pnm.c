// Netpbm's formats: P1 to P3 are bits, greys and colours as text, and P4 to P6 the same in binary.
#include "runtime/codecs/decoders.h"

#include <ctype.h>
#include <inttypes.h>

struct pnm_reader {
    const uint8_t *at, *end;
    bool binary, bits;
    int channels;
    int64_t width, height, largest;
};

// A decimal number after any spaces and comments.
static gdbg_status *read_number(struct pnm_reader *pnm, const char *what, int most_digits, int64_t *out) {
    for (bool comment = false; pnm->at < pnm->end && (comment || *pnm->at == '#' || isspace(*pnm->at)); pnm->at++)
        comment = *pnm->at == '#' || (comment && *pnm->at != '\n' && *pnm->at != '\r');
    int digits = 0;
    for (*out = 0; pnm->at < pnm->end && isdigit(*pnm->at) && digits < most_digits; digits++)
        *out = *out * 10 + (*pnm->at++ - '0');
    return digits ? NULL : INVALID("the PNM picture lacks a number for %s", what);
}

static gdbg_status *read_header(struct pnm_reader *pnm) {
    enum { DIGITS = 18 };
    TRY(read_number(pnm, "its width", DIGITS, &pnm->width));
    TRY(read_number(pnm, "its height", DIGITS, &pnm->height));
    if (!pnm->bits) TRY(read_number(pnm, "its largest sample", DIGITS, &pnm->largest));
    if (pnm->largest < 1 || pnm->largest > UINT16_MAX)
        return INVALID("the PNM picture's largest sample is %" PRId64 ", not from 1 to 65535", pnm->largest);
    if (pnm->at == pnm->end || !isspace(*pnm->at++)) return INVALID("the PNM picture's header has no end");
    // Text takes a byte or more for a sample.
    int64_t row = pnm->bits && pnm->binary
                      ? CEIL_DIV(pnm->width, 8)
                      : pnm->width * pnm->channels * (pnm->binary && pnm->largest > UINT8_MAX ? 2 : 1);
    if (row == 0 || pnm->height <= (pnm->end - pnm->at) / row) return NULL;
    return INVALID("the PNM picture is cut short of its %" PRId64 " by %" PRId64 " pixels", pnm->width, pnm->height);
}

// The next sample, which is in column `x`, from 0 to 255. A bit of 1 is black.
static gdbg_status *read_sample(struct pnm_reader *pnm, int64_t x, uint8_t *out) {
    int64_t sample = 0;
    if (!pnm->binary) {
        TRY(read_number(pnm, "a sample", pnm->bits ? 1 : 18, &sample));
    } else if (pnm->bits) {
        sample = *pnm->at >> (7 - x % 8) & 1;
        pnm->at += x % 8 == 7 || x == pnm->width - 1;
    } else {
        sample = *pnm->at++;
        if (pnm->largest > UINT8_MAX) sample = sample << 8 | *pnm->at++;
    }
    if (sample > pnm->largest)
        return INVALID("the PNM picture has a sample of %" PRId64 ", above its largest, %" PRId64, sample,
                       pnm->largest);
    *out = (uint8_t)(((pnm->bits ? 1 - sample : sample) * UINT8_MAX + pnm->largest / 2) / pnm->largest);
    return NULL;
}

gdbg_status *picture_decode_pnm(struct bytes contents, const struct picture_options *options, gdbg_tensor **out) {
    const uint8_t *start = (const uint8_t *)contents.data;
    int kind = start[1] - '1';
    struct pnm_reader pnm = {start + 2,     start + contents.size, kind >= 3,
                             kind % 3 == 0, kind % 3 == 2 ? 3 : 1, .largest = 1};
    TRY(read_header(&pnm));
    size_t channels = (size_t)(options->channels ? options->channels : pnm.channels);
    TRY(picture_new(DT_UINT8, pnm.height, pnm.width, (int)channels, out));
    uint8_t *to = (*out)->data;
    for (int64_t i = 0; i < pnm.height * pnm.width; i++, to += channels) {
        uint8_t pixel[4] = {0, 0, 0, UINT8_MAX};
        for (int c = 0; c < pnm.channels; c++) TRY(read_sample(&pnm, i % pnm.width, &pixel[c]));
        if (pnm.channels == 1) pixel[1] = pixel[2] = pixel[0];
        if (channels == 1) pixel[0] = picture_grey(pixel);
        memcpy(to, pixel, channels);
    }
    return NULL;
}
