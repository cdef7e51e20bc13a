// The ways to update an element from another.
#pragma once

enum combine { COMBINE_ASSIGN, COMBINE_ADD, COMBINE_SUB, COMBINE_MUL, COMBINE_DIV, COMBINE_MIN, COMBINE_MAX };
