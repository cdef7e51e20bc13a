// libFuzzer's entry points. It leaves flags with two dashes to us: --target=NAME, and --seeds=FOLDER to fill first.
#include "base/file.h"
#include "tests/fuzz/phrases.h"
#include "tests/fuzz/targets.h"

#define PATIENCE 0.1

static const struct fuzz_target *chosen;

struct seed_folder {
    const char *path;
    size_t count;
};

static void write_seed(void *context, struct bytes seed) {
    struct seed_folder *folder = context;
    SCOPED(text) path = {0};
    text_printf(&path, "%s/seed-%zu", folder->path, folder->count++);
    assert_ok(file_write(text_string(&path), seed));
    if (chosen == &commands_target) phrases_learn(seed);
}

static const char *flag_value(char *const *words, const char *flag) {
    for (; *words; words++) {
        if (bytes_start_with(bytes_of(*words), bytes_of(flag))) return *words + strlen(flag);
    }
    return NULL;
}

int LLVMFuzzerInitialize(int *count, char ***words);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity); // libFuzzer's own

int LLVMFuzzerInitialize(int *count, char ***words) { // NOLINT(readability-non-const-parameter): libFuzzer's type
    (void)count;
    scratch_prefer_memory();
    const char *name = flag_value(*words, "--target="), *seeds = flag_value(*words, "--seeds=");
    for (const struct fuzz_target *const *target = fuzz_targets; name && *target; target++) {
        if (strcmp((*target)->name, name) == 0) chosen = *target;
    }
    if (!chosen) check_failed(__FILE__, __LINE__, "--target= must name one of the targets in tests/fuzz/README.md");
    if (seeds) chosen->make_seeds((struct seed_sink){write_seed, &(struct seed_folder){seeds}});
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    status_free(fuzz_target_run(chosen, (struct bytes){(const char *)data, size}, PATIENCE));
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    struct dice dice = {seed};
    if (chosen != &commands_target || !dice_roll(&dice, 4)) return LLVMFuzzerMutate(data, size, capacity);
    SCOPED(text) changed = {0};
    phrases_mutate(&dice, (struct bytes){(const char *)data, size}, &changed);
    size = MIN(changed.size, capacity);
    memory_copy(data, changed.data, size);
    return size;
}
