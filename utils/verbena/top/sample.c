#include "utils/verbena/top/sample.h"

#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "utils/tool/memory.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static struct row *add_row(struct sample *sample, enum view view, const struct survey_entry *entry,
			   const struct soft_traffic *traffic)
{
	struct row *row = tool_push(sample->rows[view].all, sample->rows[view].count);

	row->entry = *entry;
	if (entry->soft && traffic)
		row->totals = measures_of_traffic(traffic, entry->roce);
	return row;
}

static void add_process(struct sample *sample, const struct survey_entry *entry,
			const struct survey_process *process)
{
	struct row *row =
		add_row(sample, VIEW_PROCESSES, entry, process->counted ? &process->traffic : NULL);

	row->process = process;
	row->qp_count = process->qp_count;
	for (size_t i = 0; i < process->qp_count; i++) {
		row = add_row(sample, VIEW_QPS, entry, &process->qps[i].traffic);
		row->process = process;
		row->qp = &process->qps[i];
	}
}

/* soft0 lists every process of the fabric, whichever device it uses. */
static bool is_a_bystander(const struct survey_process *process)
{
	static const struct soft_traffic none;

	return process->counted && !process->qp_count &&
	       !memcmp(&process->traffic, &none, sizeof(none));
}

static void add_device(struct sample *sample, const struct survey_entry *entry)
{
	const struct survey_device *device = entry->device;
	size_t qps = 0;

	for (size_t i = 0; i < entry->use->process_count; i++) {
		qps += entry->use->processes[i].qp_count;
		if (!is_a_bystander(&entry->use->processes[i]))
			add_process(sample, entry, &entry->use->processes[i]);
	}
	for (size_t i = 0; i < (device->port_count ?: 1); i++) {
		struct row *row = add_row(sample, VIEW_DEVICES, entry, &entry->use->traffic);

		row->port = device->port_count ? &device->ports[i] : NULL;
		row->qp_count = qps;
		if (!entry->soft && row->port)
			row->totals = measures_of_port(row->port);
	}
}

static int compare_devices(const struct row *a, const struct row *b)
{
	return COMPARE(b->entry.soft, a->entry.soft)
		       ?: strverscmp(a->entry.device->name, b->entry.device->name)
		       ?: strcmp(a->entry.interface ?: "", b->entry.interface ?: "");
}

/* Rows of one view are equal if they are of the same thing, in any sample. */
static int compare_identity(const void *first, const void *second)
{
	const struct row *a = first, *b = second;

	if (!a->process)
		return compare_devices(a, b)
			       ?: COMPARE(a->port ? a->port->number : 1,
					  b->port ? b->port->number : 1);
	return strverscmp(a->process->name, b->process->name)
		       ?: COMPARE(a->process->pid, b->process->pid)
		       ?: compare_devices(a, b)
		       ?: COMPARE(a->process->id, b->process->id)
		       ?: a->qp ? COMPARE(a->qp->number, b->qp->number) : 0;
}

static void find_rates(struct rows *rows, struct rows *earlier, double seconds)
{
	if (earlier->count)
		qsort(earlier->all, earlier->count, sizeof(struct row), compare_identity);
	for (size_t i = 0; i < rows->count; i++) {
		struct row *row = &rows->all[i];
		const struct row *old = earlier->count ? bsearch(row, earlier->all, earlier->count,
								 sizeof(*row), compare_identity)
						       : NULL;

		/* A new process or QP began at zero; a device that appears may have a past. */
		if (!old && !row->process)
			continue;
		for (int j = 0; j < MEASURES; j++) {
			uint64_t now = row->totals.values[j],
				 then = old ? old->totals.values[j] : 0;

			/* It falls when someone resets it. */
			if (now > then && (!old || old->totals.known[j]))
				row->rates[j] = (double)(now - then) / seconds;
		}
	}
}

struct sample *sample_take(struct sample *earlier)
{
	struct sample *sample = tool_allocate(1, sizeof(*sample));
	struct survey_entry entry;

	sample->taken_at = vb_now();
	survey_soft(&sample->survey);
	survey_kernel(&sample->survey);
	for (size_t i = 0; survey_entry(&sample->survey, i, &entry); i++)
		add_device(sample, &entry);
	if (!earlier)
		return sample;
	sample->has_rates = true;
	for (int view = 0; view < VIEWS; view++)
		find_rates(&sample->rows[view], &earlier->rows[view],
			   (double)(sample->taken_at - earlier->taken_at) / VB_SECOND);
	sample_free(earlier);
	return sample;
}

void sample_free(struct sample *sample)
{
	for (int view = 0; view < VIEWS; view++)
		free(sample->rows[view].all);
	survey_free(&sample->survey);
	free(sample);
}

static double weight(const struct row *row, enum order order)
{
	const uint64_t *totals = row->totals.values;

	switch (order) {
	case ORDER_BYTES:
		return row->rates[MEASURE_SENT] + row->rates[MEASURE_RECEIVED];
	case ORDER_OPERATIONS:
		return row->rates[MEASURE_OPERATIONS] + row->rates[MEASURE_PACKETS];
	case ORDER_ERRORS:
		return (double)totals[MEASURE_ERRORS] + (double)totals[MEASURE_RETRIES] +
		       (double)totals[MEASURE_DROPS];
	default:
		return 0;
	}
}

struct sorting {
	enum order order;
	bool reversed;
};

static int compare_rows(const void *a, const void *b, void *argument)
{
	const struct sorting *sorting = argument;
	int result = COMPARE(weight(b, sorting->order), weight(a, sorting->order))
			     ?: compare_identity(a, b);

	return sorting->reversed ? -result : result;
}

static void sort(struct rows *rows, struct sorting sorting)
{
	if (rows->count)
		qsort_r(rows->all, rows->count, sizeof(struct row), compare_rows, &sorting);
}

void sample_sort(struct sample *sample, enum view view, enum order order, bool reversed)
{
	sort(&sample->rows[VIEW_DEVICES], (struct sorting){ ORDER_NAME, false });
	sort(&sample->rows[view], (struct sorting){ order, reversed });
}
