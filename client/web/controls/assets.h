/* assets.h: the files of this folder, which the build joins into strings. */
#pragma once

extern const char asset_controls_css[];
extern const char asset_controls_html[];
extern const char asset_controls_js[];
