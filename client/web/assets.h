/* assets.h: the files of this folder, which the build turns into strings. */
#pragma once

extern const char asset_flame_css[];
extern const char asset_flame_html[];
extern const char asset_flame_js[];
