// The fields of TensorFlow's messages that our schemas leave out. In text they tell what to skip from what is misspelt.
#pragma once

#include <protobuf-c/protobuf-c.h>

// Their names, and then NULL.
const char *const *unused_fields_of(const ProtobufCMessageDescriptor *message);
