/* The forms of `verbena status`. All write to stdout. */
#ifndef VB_UTILS_VERBENA_STATUS_REPORT_H
#define VB_UTILS_VERBENA_STATUS_REPORT_H

#include "utils/verbena/status/survey.h"

/* By enum ibv_wc_opcode; NULL for what soft0 never does. These are keys of the JSON. */
extern const char *const report_request_names[SOFT_REQUEST_KINDS];

/* The sum of every kind of request. */
struct soft_amount report_requests(const struct soft_traffic *traffic);

/* The members of struct soft_packets, by number. Their names are keys of the JSON. */
#define REPORT_PACKET_COUNTS 6
struct report_count {
	const char *name;
	uint64_t value;
};
struct report_count report_packet_count(const struct soft_traffic *traffic, size_t index);

void report_text(const struct survey *survey);
void report_json(const struct survey *survey);
void report_prometheus(const struct survey *survey);

#endif
