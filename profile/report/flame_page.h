// The style and script of a flame graph.
#pragma once

#define FLAME_WIDTH 1200
#define FLAME_MARGIN 10
#define FLAME_ROW 17
#define FLAME_LETTER 7.3 // the width of a letter in the 12px monospace font

extern const char sj_flame_style[], sj_flame_script[];
