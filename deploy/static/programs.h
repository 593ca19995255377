/* programs.h: the names that the main functions have in the static program. */
#pragma once

int pcd_main(int argc, char **argv);
int pcctl_main(int argc, char **argv);
int pcctl_namer_main(int argc, char **argv);
