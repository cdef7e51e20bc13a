#include "runtime/checkpoint/sorted_table.h"

#include "proto/crc32c.h"
#include "proto/wire.h"
#include "runtime/codecs/foreign.h"

#include <snappy-c.h>

// A file is its data blocks, an unused block, a block that indexes the data blocks, and a footer that locates the last
// two. A block is its entries, the offsets of those that share nothing with the key before, and the number of offsets.
// After each block come a byte for its compression, and a checksum.
enum { FOOTER_SIZE = 48, MAGIC_SIZE = 8, TRAILER_SIZE = 5, UNCOMPRESSED = 0, SNAPPY = 1 };
static const char magic[MAGIC_SIZE] = "\x57\xfb\x80\x8b\x24\x75\x47\xdb";

enum {
    BLOCK_SIZE = 256 << 10,
    RESTART_INTERVAL = 16,
    MOST_EXPANSION = 64, // of a block, by compression or by shared prefixes: more than either can honestly give
};

struct table_block {
    sorted_entry_list entries;
    bool loaded;
};

struct sorted_table {
    struct arena arena;
    const char *path;
    struct mapped_file *file;
    struct table_block index; // for each data block, a key at or after its last one, and its place
    struct table_block *blocks;
};

// Reading

static gdbg_status *corrupt(const struct sorted_table *table, const char *cause) {
    return status_new(GDBG_DATA_LOSS, "%s: the file is corrupt: %s", table->path, cause);
}

static bool take_place(struct wire_reader *reader, uint64_t *offset, uint64_t *size) {
    return wire_next_value(reader, WIRE_VARINT, offset) && wire_next_value(reader, WIRE_VARINT, size);
}

static gdbg_status *decompress(struct sorted_table *table, struct bytes *block) {
    size_t size = 0;
    if (snappy_uncompressed_length(block->data, block->size, &size) != SNAPPY_OK ||
        size > block->size * MOST_EXPANSION) {
        return corrupt(table, "a compressed block has an impossible length");
    }
    char *data = arena_alloc(&table->arena, size, 1);
    TRY(ALLOCATED(data));
    if (snappy_uncompress(block->data, block->size, data, &size) != SNAPPY_OK) {
        return corrupt(table, "a block cannot be decompressed");
    }
    *block = (struct bytes){data, size};
    return NULL;
}

static gdbg_status *fetch_block(struct sorted_table *table, struct bytes place, struct bytes *out) {
    struct bytes file = table->file->bytes;
    struct wire_reader reader = wire_read(place);
    uint64_t offset = 0, size = 0, end = file.size - TRAILER_SIZE;
    if (!take_place(&reader, &offset, &size) || offset > end || size > end - offset) {
        return corrupt(table, "a block lies outside it");
    }
    *out = (struct bytes){file.data + offset, size};
    uint32_t crc = 0;
    memcpy(&crc, out->data + size + 1, sizeof crc);
    if (!crc32c_matches(crc, crc32c_extend(0, (struct bytes){out->data, size + 1}))) {
        return corrupt(table, "a block's checksum does not match");
    }
    switch (out->data[size]) {
    case UNCOMPRESSED: return NULL;
    case SNAPPY: return decompress(table, out);
    default: return corrupt(table, "a block has an unknown kind of compression");
    }
}

static gdbg_status *split_entries(struct sorted_table *table, struct bytes entries, sorted_entry_list *out) {
    struct wire_reader reader = wire_read(entries);
    struct bytes key = {0};
    for (size_t budget = entries.size * MOST_EXPANSION; reader.rest.size; budget -= key.size) {
        uint64_t shared = 0, fresh = 0, size = 0;
        if (!wire_next_value(&reader, WIRE_VARINT, &shared) || !take_place(&reader, &fresh, &size) ||
            shared > key.size || fresh > reader.rest.size || size > reader.rest.size - fresh ||
            shared + fresh > budget) {
            return corrupt(table, "an entry does not fit its block");
        }
        char *joined = arena_alloc(&table->arena, shared + fresh, 1);
        TRY(ALLOCATED(joined));
        memory_copy(joined, key.data, shared);
        memory_copy(joined + shared, reader.rest.data, fresh);
        key = (struct bytes){joined, shared + fresh};
        struct bytes value = {reader.rest.data + fresh, size};
        TRY(VEC_PUSH(out, (struct sorted_entry){key, value}));
        reader.rest = (struct bytes){value.data + size, reader.rest.size - fresh - size};
    }
    return NULL;
}

static gdbg_status *load_block(struct sorted_table *table, struct bytes place, struct table_block *block) {
    if (block->loaded) return NULL;
    struct bytes contents = {0};
    TRY(fetch_block(table, place, &contents));
    uint32_t restarts = 0;
    if (contents.size >= sizeof restarts) {
        memcpy(&restarts, contents.data + contents.size - sizeof restarts, sizeof restarts);
    }
    size_t tail = ((size_t)restarts + 1) * sizeof restarts;
    if (tail > contents.size) return corrupt(table, "a block is too short");
    block->entries.count = 0;
    TRY(split_entries(table, (struct bytes){contents.data, contents.size - tail}, &block->entries));
    block->loaded = true;
    return NULL;
}

bool sorted_table_recognise(struct bytes file) {
    return file.size >= FOOTER_SIZE && memcmp(file.data + file.size - MAGIC_SIZE, magic, MAGIC_SIZE) == 0;
}

gdbg_status *sorted_table_open(const char *path, struct sorted_table **out) {
    AUTO(sorted_table) table = NULL;
    TRY(NEW(table, 1));
    TRY(ALLOCATED(table->path = arena_string(&table->arena, bytes_of(path))));
    TRY(mapped_file_open(path, &table->file));
    struct bytes file = table->file->bytes;
    if (!sorted_table_recognise(file)) {
        TRY(status_prefix(foreign_refuse_stand_in(file), "%s", path));
        return status_new(GDBG_DATA_LOSS, "%s: the file is truncated, or is not a checkpoint", path);
    }
    struct wire_reader footer = wire_read((struct bytes){file.data + file.size - FOOTER_SIZE, FOOTER_SIZE});
    uint64_t unused_offset = 0, unused_size = 0;
    if (!take_place(&footer, &unused_offset, &unused_size)) return corrupt(table, "its footer cannot be read");
    TRY(load_block(table, footer.rest, &table->index));
    TRY(ARENA_NEW(&table->arena, table->blocks, table->index.entries.count));
    *out = STEAL(table);
    return NULL;
}

void sorted_table_close(struct sorted_table *table) {
    if (!table) return;
    for (size_t i = 0; table->blocks && i < table->index.entries.count; i++) free(table->blocks[i].entries.items);
    free(table->index.entries.items);
    mapped_file_close(table->file);
    arena_free(&table->arena);
    free(table);
}

const char *sorted_table_path(const struct sorted_table *table) { return table->path; }
const struct mapped_file *sorted_table_file(const struct sorted_table *table) { return table->file; }

static const struct sorted_entry *first_at_or_after(const struct table_block *block, struct bytes key) {
    size_t low = 0;
    for (size_t high = block->entries.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (bytes_compare(block->entries.items[middle].key, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < block->entries.count ? &block->entries.items[low] : NULL;
}

gdbg_status *sorted_table_find(struct sorted_table *table, struct bytes key, const struct bytes **value) {
    const struct sorted_entry *entry = first_at_or_after(&table->index, key);
    if (entry) {
        struct table_block *block = &table->blocks[entry - table->index.entries.items];
        TRY(load_block(table, entry->value, block));
        entry = first_at_or_after(block, key);
    }
    *value = entry && bytes_equal(entry->key, key) ? &entry->value : NULL;
    return NULL;
}

gdbg_status *sorted_table_list(struct sorted_table *table, sorted_entry_list *out) {
    for (size_t i = 0; i < table->index.entries.count; i++) {
        struct table_block *block = &table->blocks[i];
        TRY(load_block(table, table->index.entries.items[i].value, block));
        for (size_t j = 0; j < block->entries.count; j++) TRY(VEC_PUSH(out, block->entries.items[j]));
    }
    return NULL;
}

// Writing

struct block_builder {
    struct text entries, restarts;
    struct bytes last_key;
    size_t count;
};

static void block_builder_free(struct block_builder *block) {
    text_free(&block->entries);
    text_free(&block->restarts);
}

static void add_entry(struct block_builder *block, struct sorted_entry entry) {
    size_t shared = 0, most_shared = MIN(entry.key.size, block->last_key.size);
    if (block->count++ % RESTART_INTERVAL == 0) {
        text_append(&block->restarts, &(uint32_t){(uint32_t)block->entries.size}, sizeof(uint32_t));
    } else {
        while (shared < most_shared && entry.key.data[shared] == block->last_key.data[shared]) shared++;
    }
    wire_put_varint(&block->entries, shared);
    wire_put_varint(&block->entries, entry.key.size - shared);
    wire_put_varint(&block->entries, entry.value.size);
    if (entry.key.size) text_append(&block->entries, entry.key.data + shared, entry.key.size - shared);
    text_append(&block->entries, entry.value.data, entry.value.size);
    block->last_key = entry.key;
}

// Writes the block at `*offset`, appends that place to `place`, and empties the builder.
static gdbg_status *write_block(FILE *stream, struct block_builder *block, uint64_t *offset, struct text *place) {
    struct text *contents = &block->entries;
    if (!block->count) text_repeat(&block->restarts, '\0', sizeof(uint32_t));
    text_append(contents, block->restarts.data, block->restarts.size);
    text_append(contents, &(uint32_t){(uint32_t)(block->restarts.size / sizeof(uint32_t))}, sizeof(uint32_t));
    wire_put_varint(place, *offset);
    wire_put_varint(place, contents->size);
    text_repeat(contents, UNCOMPRESSED, 1);
    text_append(contents, &(uint32_t){crc32c_masked(text_bytes(contents))}, sizeof(uint32_t));
    if (contents->failed || block->restarts.failed || place->failed) return status_no_memory();
    fwrite(contents->data, 1, contents->size, stream);
    *offset += contents->size;
    text_truncate(contents, 0);
    text_truncate(&block->restarts, 0);
    block->count = 0;
    return NULL;
}

static int compare_keys(const void *a, const void *b) {
    return bytes_compare(((const struct sorted_entry *)a)->key, ((const struct sorted_entry *)b)->key);
}

static gdbg_status *move_text(struct arena *arena, struct text *text, struct bytes *out) {
    TRY(text_status(text));
    *out = (struct bytes){arena_string(arena, text_bytes(text)), text->size};
    text_truncate(text, 0);
    return ALLOCATED(out->data);
}

gdbg_status *sorted_builder_add(struct sorted_builder *builder) {
    struct sorted_entry entry = {0};
    TRY(move_text(&builder->arena, &builder->key, &entry.key));
    TRY(move_text(&builder->arena, &builder->value, &entry.value));
    return VEC_PUSH(&builder->entries, entry);
}

void sorted_builder_free(struct sorted_builder *builder) {
    text_free(&builder->key);
    text_free(&builder->value);
    arena_free(&builder->arena);
    free(builder->entries.items);
}

gdbg_status *sorted_builder_write(struct sorted_builder *builder, FILE *stream) {
    struct sorted_entry *entries = builder->entries.items;
    size_t count = builder->entries.count;
    if (count) qsort(entries, count, sizeof *entries, compare_keys);
    SCOPED(block_builder) block = {0};
    SCOPED(block_builder) index = {0};
    uint64_t offset = 0;
    for (size_t i = 0; i < count; i++) {
        if (i && bytes_equal(entries[i].key, entries[i - 1].key)) {
            return INVALID("the key '%.*s' is saved twice", BYTES_ARGS(entries[i].key));
        }
        add_entry(&block, entries[i]);
        if (block.entries.size < BLOCK_SIZE && i + 1 < count) continue;
        SCOPED(text) place = {0};
        TRY(write_block(stream, &block, &offset, &place));
        add_entry(&index, (struct sorted_entry){entries[i].key, text_bytes(&place)});
    }
    SCOPED(text) footer = {0};
    TRY(write_block(stream, &block, &offset, &footer));
    TRY(write_block(stream, &index, &offset, &footer));
    text_repeat(&footer, '\0', FOOTER_SIZE - MAGIC_SIZE - footer.size);
    text_append(&footer, magic, MAGIC_SIZE);
    TRY(text_status(&footer));
    fwrite(footer.data, 1, footer.size, stream);
    return NULL;
}
