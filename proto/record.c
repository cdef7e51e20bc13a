#include "proto/record.h"

#include "proto/crc32c.h"

enum { LENGTH_SIZE = 8, CRC_SIZE = 4, HEADER_SIZE = LENGTH_SIZE + CRC_SIZE };

static uint32_t checksum_after(struct bytes bytes) {
    uint32_t stored = 0;
    memcpy(&stored, bytes.data + bytes.size, sizeof stored);
    return stored;
}

static bool checksum_matches(struct bytes bytes) {
    return crc32c_matches(checksum_after(bytes), crc32c_extend(0, bytes));
}

static uint64_t length_at(const char *header) {
    uint64_t length = 0;
    memcpy(&length, header, sizeof length);
    return length;
}

bool record_starts(struct bytes file) {
    if (file.size < HEADER_SIZE) return false;
    struct bytes length = {file.data, LENGTH_SIZE};
    return checksum_after(length) == crc32c_masked(length);
}

bool record_is_past_end(struct bytes file, size_t offset) {
    if (offset > file.size || file.size - offset < HEADER_SIZE + CRC_SIZE) return true;
    struct bytes rest = {file.data + offset, file.size - offset};
    return length_at(rest.data) > rest.size - HEADER_SIZE - CRC_SIZE && record_starts(rest);
}

gdbg_status *record_read(struct bytes file, size_t *offset, struct bytes *record) {
    if (*offset >= file.size) return status_new(GDBG_OUT_OF_RANGE, "there are no more records");
    if (record_is_past_end(file, *offset)) {
        return status_new(GDBG_DATA_LOSS, "the record at byte %zu is truncated", *offset);
    }
    struct bytes rest = {file.data + *offset, file.size - *offset};
    struct bytes data = {rest.data + HEADER_SIZE, length_at(rest.data)};
    if (!record_starts(rest) || !checksum_matches(data)) {
        return status_new(GDBG_DATA_LOSS, "the record at byte %zu is corrupt: its checksum does not match", *offset);
    }
    *offset += HEADER_SIZE + data.size + CRC_SIZE;
    *record = data;
    return NULL;
}

static void append_checked(struct text *file, struct bytes bytes) {
    uint32_t crc = crc32c_masked(bytes);
    text_append(file, bytes.data, bytes.size);
    text_append(file, &crc, sizeof crc);
}

void record_append(struct text *file, struct bytes record) {
    uint64_t length = record.size;
    append_checked(file, (struct bytes){(const char *)&length, sizeof length});
    append_checked(file, record);
}
