// WAV files of 16-bit PCM. Audio is [frames, channels] of float32, from -1 to 1.
#pragma once

#include "runtime/tensor/tensor.h"

MUST_USE gdbg_status *wav_decode(struct bytes contents, gdbg_tensor **audio, uint32_t *sample_rate);

// Gives a string scalar. Samples out of range are clipped.
MUST_USE gdbg_status *wav_encode(const gdbg_tensor *audio, int64_t sample_rate, gdbg_tensor **out);
