#include "proto/message.h"

// protobuf-c recurses without a limit, but allocates at every level: refusing it memory is the way to stop it.
enum { MOST_STACK_BYTES = 128 << 10 };

struct unpacking {
    struct arena *arena;
    uintptr_t stack_start;
    bool too_deep, out_of_memory;
};

static void *allocate(void *context, size_t size) {
    struct unpacking *unpacking = context;
    unpacking->too_deep |= unpacking->stack_start - (uintptr_t)__builtin_frame_address(0) > MOST_STACK_BYTES;
    if (unpacking->too_deep) return NULL;
    void *block = arena_alloc(unpacking->arena, size, 1);
    unpacking->out_of_memory |= !block;
    return block;
}

static void leave_to_arena(void *context, void *block) {
    (void)context;
    (void)block;
}

gdbg_status *message_unpack(struct arena *arena, const ProtobufCMessageDescriptor *descriptor, struct bytes bytes,
                            void *out) {
    struct unpacking unpacking = {arena, (uintptr_t)__builtin_frame_address(0)};
    ProtobufCAllocator allocator = {allocate, leave_to_arena, &unpacking};
    void *message = protobuf_c_message_unpack(descriptor, &allocator, bytes.size, (const uint8_t *)bytes.data);
    if (unpacking.out_of_memory) return status_no_memory();
    if (!message) {
        return status_new(GDBG_DATA_LOSS, "the %s is %s", descriptor->short_name,
                          unpacking.too_deep ? "nested too deeply" : "truncated or corrupt");
    }
    memcpy(out, &message, sizeof message);
    return NULL;
}

struct text_buffer {
    ProtobufCBuffer base;
    struct text *text;
};

static void append(ProtobufCBuffer *buffer, size_t size, const uint8_t *data) {
    text_append(((struct text_buffer *)buffer)->text, data, size);
}

void message_pack(const ProtobufCMessage *message, struct text *out) {
    struct text_buffer buffer = {{append}, out};
    protobuf_c_message_pack_to_buffer(message, &buffer.base);
}
