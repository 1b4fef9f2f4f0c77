#include "utils/verbena/top/cells.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const struct cell unknown = { .text = "-" };

static VB_PRINTF(1, 2) struct cell text(const char *format, ...)
{
	struct cell cell = { .known = true };
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(cell.text, sizeof(cell.text), format, arguments);
	va_end(arguments);
	return *cell.text ? cell : unknown;
}

/* Three digits and a power of 1000: 0, 0.5, 999, 1.23k, 12.3M. */
static struct cell scaled(double value, const char *unit)
{
	static const char *const prefixes[] = { "", "k", "M", "G", "T", "P", "E" };
	size_t power = 0;

	for (; value >= 999.5 && power + 1 < VB_ARRAY_SIZE(prefixes); power++)
		value /= 1000;
	if (!power)
		return text("%.*f%s", value > 0 && value < 0.95, value, unit);
	return text("%.*f%s%s", (value < 9.995) + (value < 99.95), value, prefixes[power], unit);
}

static struct cell measure_of(const struct row *row, enum measure measure, bool has_rates)
{
	struct cell cell;

	if (!row->totals.known[measure])
		return unknown;
	if (measure < MEASURE_ERRORS && !has_rates)
		return text("-");
	if (measure < MEASURE_ERRORS)
		return scaled(row->rates[measure], measure <= MEASURE_RECEIVED ? "B" : "");
	cell = scaled((double)row->totals.values[measure], "");
	cell.alarming = row->rates[measure] > 0;
	return cell;
}

static struct cell state_of(const struct row *row)
{
	const char *state = row->qp ? row->qp->state : row->port ? row->port->state : "";
	struct cell cell = text("%s", state);

	cell.alarming = !strcmp(state, "DOWN") || !strcmp(state, "ERR") || !strcmp(state, "SQE");
	return cell;
}

static struct cell device_of(const struct row *row)
{
	const struct survey_device *device = row->entry.device;

	if (row->port && device->port_count > 1)
		return text("%s/%u", device->name, row->port->number);
	return text("%s", device->name);
}

static bool is_anonymous(const struct row *row)
{
	return row->process && row->entry.soft && !row->process->counted;
}

struct cell cell_of(const struct row *row, enum field field, bool has_rates)
{
	switch (field) {
	case FIELD_DEVICE:
		return device_of(row);
	case FIELD_INTERFACE:
		return text("%s", row->entry.interface ?: "");
	case FIELD_STATE:
		return state_of(row);
	case FIELD_SPEED:
		return row->port && row->port->bits_per_second
			       ? text("%gGb", (double)row->port->bits_per_second / 1e9)
			       : unknown;
	case FIELD_QPS:
		return row->entry.device->owners_error || is_anonymous(row)
			       ? unknown
			       : text("%zu", row->qp_count);
	case FIELD_PID:
		return row->process->pid && !is_anonymous(row) ? text("%u", row->process->pid)
							       : unknown;
	case FIELD_PROCESS:
		return text("%s", is_anonymous(row) ? "(not counted)" : row->process->name);
	case FIELD_QP:
		return text("0x%x", row->qp->number);
	case FIELD_TYPE:
		return text("%s", row->qp->type);
	case FIELD_PEER:
		return row->qp->peer ? text("0x%x", row->qp->peer) : unknown;
	default:
		return measure_of(row, (enum measure)field, has_rates);
	}
}
