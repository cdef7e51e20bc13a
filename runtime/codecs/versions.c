#include "runtime/codecs/versions.h"

gdbg_status *versions_admit(const Pb__VersionDef *versions, int reader) {
    if (!versions) return NULL;
    if (versions->min_consumer > reader) {
        return INVALID("it needs a reader of version %d or later (min_consumer), and gdbg is one of version %d, as "
                       "TensorFlow 2.19 is; export it with an older TensorFlow",
                       versions->min_consumer, reader);
    }
    for (size_t i = 0; i < versions->n_bad_consumers; i++) {
        if (versions->bad_consumers[i] != reader) continue;
        return INVALID("it bars readers of version %d (bad_consumers), which gdbg is, as TensorFlow 2.19 is", reader);
    }
    return NULL;
}
