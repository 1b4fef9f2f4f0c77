/* One look at every device, as rows, with the rates since the look before. */
#ifndef VB_UTILS_VERBENA_TOP_SAMPLE_H
#define VB_UTILS_VERBENA_TOP_SAMPLE_H

#include "utils/verbena/status/measures.h"

enum view {
	VIEW_DEVICES,
	VIEW_PROCESSES,
	VIEW_QPS,
	VIEWS
};

enum order {
	ORDER_BYTES,
	ORDER_OPERATIONS,
	ORDER_ERRORS,
	ORDER_NAME,
	ORDERS
};

struct row {
	struct survey_entry entry;
	/* Each is NULL if the row is not of one. A device's row is for one port, if it has any. */
	const struct survey_port *port;
	const struct survey_process *process;
	const struct survey_qp *qp;
	size_t qp_count;
	struct measures totals;
	/* Per second. */
	double rates[MEASURES];
};

struct rows {
	struct row *all;
	size_t count;
};

struct sample {
	struct survey survey;
	uint64_t taken_at;
	/* False for the first. */
	bool has_rates;
	struct rows rows[VIEWS];
};

/* Frees `earlier`, which may be NULL. */
struct sample *sample_take(struct sample *earlier);
void sample_free(struct sample *sample);

/* Devices keep their places unless they are the view. */
void sample_sort(struct sample *sample, enum view view, enum order order, bool reversed);

#endif
