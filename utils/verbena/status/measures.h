/* The few figures that mean the same on every device, whatever its own counters are called. */
#ifndef VB_UTILS_VERBENA_STATUS_MEASURES_H
#define VB_UTILS_VERBENA_STATUS_MEASURES_H

#include "utils/verbena/status/survey.h"

enum measure {
	MEASURE_SENT,
	MEASURE_RECEIVED,
	MEASURE_OPERATIONS,
	MEASURE_PACKETS,
	MEASURE_ERRORS,
	MEASURE_RETRIES,
	MEASURE_DROPS,
	MEASURES
};

struct measures {
	bool known[MEASURES];
	uint64_t values[MEASURES];
};

/* Keys of the JSON, and parts of the metrics' names. */
extern const char *const measure_names[MEASURES];

struct measures measures_of_traffic(const struct soft_traffic *traffic, bool roce);
struct measures measures_of_port(const struct survey_port *port);

/* What a kernel's counter is part of, or MEASURES. */
enum measure measure_of_counter(const char *name);

#endif
