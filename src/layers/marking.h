// The passes that fill a layer map. Each needs the map's model and consumers.
#pragma once

#include "src/layers/layer_map.h"

MUST_USE gdbg_status *mark_plumbing(struct layer_map *map);
MUST_USE gdbg_status *mark_stages(struct layer_map *map);
