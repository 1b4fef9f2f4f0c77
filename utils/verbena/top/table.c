#include "utils/verbena/top/table.h"

#include <string.h>

#include "common/escape.h"
#include "utils/verbena/top/cells.h"

/* Before a column goes, a name is cut to a quarter of the screen, within these bounds. */
#define SHORTEST_NAME ((size_t)10)
#define SHORT_NAME ((size_t)15)
#define CUT_MARK "+"

static const struct {
	const char *heading;
	/* Enough for any figure, so that the columns stay where they are. */
	size_t width;
	bool left;
} fields[FIELDS] = {
	[FIELD_SENT] = { "TX/s", 6, false },
	[FIELD_RECEIVED] = { "RX/s", 6, false },
	[FIELD_OPERATIONS] = { "OPS/s", 5, false },
	[FIELD_PACKETS] = { "PKT/s", 5, false },
	[FIELD_ERRORS] = { "ERRS", 5, false },
	[FIELD_RETRIES] = { "RETRY", 5, false },
	[FIELD_DROPS] = { "DROPS", 5, false },
	[FIELD_DEVICE] = { "DEVICE", 0, true },
	[FIELD_INTERFACE] = { "NETDEV", 0, true },
	[FIELD_STATE] = { "STATE", 0, true },
	[FIELD_SPEED] = { "SPEED", 0, false },
	[FIELD_QPS] = { "QPS", 0, false },
	[FIELD_PID] = { "PID", 0, false },
	[FIELD_PROCESS] = { "PROCESS", 0, true },
	[FIELD_QP] = { "QP", 0, true },
	[FIELD_TYPE] = { "TYPE", 0, true },
	[FIELD_PEER] = { "PEER", 0, true },
};

#define MOST_COLUMNS 13

struct column {
	enum field field;
	/* The highest goes first when the screen is narrow. 0 ends a list. */
	unsigned int rank;
	/* 0 if it is left out. */
	size_t width;
	/* How much has been cut from it. */
	size_t cut;
};

#define COLUMN(name, place)                                                                        \
	{                                                                                          \
		.field = FIELD_##name, .rank = (place)                                             \
	}

/* clang-format off */
static const struct column views[VIEWS][MOST_COLUMNS + 1] = {
	[VIEW_DEVICES] = {
		COLUMN(DEVICE, 1), COLUMN(INTERFACE, 12), COLUMN(STATE, 5), COLUMN(SPEED, 10),
		COLUMN(QPS, 11), COLUMN(SENT, 2), COLUMN(RECEIVED, 3), COLUMN(OPERATIONS, 6),
		COLUMN(PACKETS, 9), COLUMN(ERRORS, 4), COLUMN(RETRIES, 7), COLUMN(DROPS, 8) },
	[VIEW_PROCESSES] = {
		COLUMN(PID, 4), COLUMN(PROCESS, 1), COLUMN(DEVICE, 6), COLUMN(QPS, 10),
		COLUMN(SENT, 2), COLUMN(RECEIVED, 3), COLUMN(OPERATIONS, 7), COLUMN(ERRORS, 5),
		COLUMN(RETRIES, 8), COLUMN(DROPS, 9) },
	[VIEW_QPS] = {
		COLUMN(PID, 7), COLUMN(PROCESS, 4), COLUMN(DEVICE, 9), COLUMN(QP, 1),
		COLUMN(TYPE, 12), COLUMN(STATE, 5), COLUMN(PEER, 13), COLUMN(SENT, 2),
		COLUMN(RECEIVED, 3), COLUMN(OPERATIONS, 11), COLUMN(ERRORS, 6), COLUMN(RETRIES, 8),
		COLUMN(DROPS, 10) },
};
/* clang-format on */

#define for_each_column(column, columns)                                                           \
	for (struct column * (column) = (columns); (column)->rank; (column)++)

/* Escaped, and cut to `columns`. */
struct shown {
	char text[4 * sizeof(struct cell)];
	size_t width;
};

static void show(struct shown *shown, const char *text, size_t columns)
{
	shown->width = vb_escape_line(shown->text, sizeof(shown->text), text, SIZE_MAX);
	if (shown->width <= columns)
		return;
	shown->width = vb_escape_line(shown->text, sizeof(shown->text), text, columns - 1) + 1;
	memcpy(shown->text + strlen(shown->text), CUT_MARK, sizeof(CUT_MARK));
}

/* On a terminal, a column that says nothing is left out. A script wants the same ones each time. */
static size_t measure(const struct screen *screen, const struct sample *sample, enum view view,
		      enum field field)
{
	const struct rows *rows = &sample->rows[view];
	size_t width = vb_max(fields[field].width, strlen(fields[field].heading));
	bool wanted = !screen->terminal || !rows->count;
	struct shown shown;

	for (size_t i = 0; i < rows->count; i++) {
		struct cell cell = cell_of(&rows->all[i], field, sample->has_rates);

		show(&shown, cell.text, SIZE_MAX);
		width = vb_max(width, shown.width);
		wanted |= cell.known;
	}
	return wanted ? width : 0;
}

static size_t total_width(struct column *columns, size_t gap)
{
	size_t total = 0;

	for_each_column(column, columns)
		total += column->width ? column->width + (total ? gap : 0) : 0;
	return total;
}

/* Takes one from the longest name, or else leaves out a column. False if neither can be. */
static bool narrow(struct column *columns, size_t short_name)
{
	struct column *longest = columns, *least = NULL;

	for_each_column(column, columns) {
		if (column->width > longest->width)
			longest = column;
		if (column->width && column->rank > (least ? least->rank : 1))
			least = column;
	}
	if (longest->width > short_name) {
		longest->width--;
		longest->cut++;
		return true;
	}
	if (least)
		least->width = 0;
	return least;
}

/* Returns the gap between columns. */
static size_t fit(struct column *columns, size_t width)
{
	size_t short_name = vb_min(vb_max(width / 4, SHORTEST_NAME), SHORT_NAME);

	while (total_width(columns, 1) > width && narrow(columns, short_name))
		continue;
	/* The last column to go may have left room over. */
	for_each_column(column, columns) {
		size_t used = total_width(columns, 1);

		if (column->width && used < width)
			column->width += vb_min(column->cut, width - used);
	}
	return total_width(columns, 2) > width ? 1 : 2;
}

/* With no row, the heading. */
static void draw_line(struct screen *screen, struct column *columns, size_t gap,
		      const struct row *row, bool has_rates)
{
	enum style style = row ? STYLE_PLAIN : STYLE_HEADING;
	size_t owed = 0;

	for_each_column(column, columns) {
		struct cell cell =
			row ? cell_of(row, column->field, has_rates) : (struct cell){ 0 };
		bool left = fields[column->field].left;
		struct shown shown;

		if (!column->width)
			continue;
		show(&shown, row ? cell.text : fields[column->field].heading, column->width);
		screen_pad(screen, style, owed + (left ? 0 : column->width - shown.width));
		screen_put(screen, cell.alarming ? STYLE_ALARM : style, shown.text);
		owed = gap + (left ? column->width - shown.width : 0);
	}
	if (!row && screen->terminal)
		screen_pad(screen, style, screen->width - screen->column);
	screen_end_line(screen);
}

void table_draw(struct screen *screen, const struct sample *sample, enum view view, size_t first,
		size_t count)
{
	struct column columns[MOST_COLUMNS + 1];
	size_t gap;

	memcpy(columns, views[view], sizeof(columns));
	for_each_column(column, columns)
		column->width = measure(screen, sample, view, column->field);
	gap = fit(columns, screen->width);
	draw_line(screen, columns, gap, NULL, false);
	for (size_t i = first; i < first + count; i++)
		draw_line(screen, columns, gap, &sample->rows[view].all[i], sample->has_rates);
}
