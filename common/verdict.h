/* How a finding of `verbena run --check=fail` fails the run. */
#ifndef VB_COMMON_VERDICT_H
#define VB_COMMON_VERDICT_H

/* The exit status that replaces 0. */
#define VB_EXIT_FINDINGS 86

/* Names a file that exists. Every process adds a line to it for each finding. */
#define VB_FINDINGS_VARIABLE "VERBENA_CHECK_FILE"

#endif
