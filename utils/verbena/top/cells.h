/* What each column says of a row. */
#ifndef VB_UTILS_VERBENA_TOP_CELLS_H
#define VB_UTILS_VERBENA_TOP_CELLS_H

#include "utils/verbena/top/sample.h"

enum field {
	FIELD_SENT = MEASURE_SENT,
	FIELD_RECEIVED = MEASURE_RECEIVED,
	FIELD_OPERATIONS = MEASURE_OPERATIONS,
	FIELD_PACKETS = MEASURE_PACKETS,
	FIELD_ERRORS = MEASURE_ERRORS,
	FIELD_RETRIES = MEASURE_RETRIES,
	FIELD_DROPS = MEASURE_DROPS,
	FIELD_DEVICE = MEASURES,
	FIELD_INTERFACE,
	FIELD_STATE,
	FIELD_SPEED,
	FIELD_QPS,
	FIELD_PID,
	FIELD_PROCESS,
	FIELD_QP,
	FIELD_TYPE,
	FIELD_PEER,
	FIELDS
};

struct cell {
	/* Not yet escaped. "-" unless `known`. */
	char text[NAME_MAX + 16];
	bool known;
	/* A count of trouble has just risen, or the state is a bad one. */
	bool alarming;
};

struct cell cell_of(const struct row *row, enum field field, bool has_rates);

#endif
