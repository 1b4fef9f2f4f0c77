/* The two forms of `verbena status`. Both write to stdout. */
#ifndef VB_UTILS_VERBENA_STATUS_REPORT_H
#define VB_UTILS_VERBENA_STATUS_REPORT_H

#include "utils/verbena/status/survey.h"

/* By enum ibv_wc_opcode; NULL for what soft0 never does. These are keys of the JSON. */
extern const char *const report_request_names[SOFT_REQUEST_KINDS];

/* The sum of every kind of request. */
struct soft_amount report_requests(const struct soft_traffic *traffic);

void report_text(const struct survey *survey);
void report_json(const struct survey *survey);

#endif
