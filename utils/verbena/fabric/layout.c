/*
 * Graphviz's own layouts shuffle a fat tree's switches and bend its links, and take minutes over a
 * large one. Here each level is a column in the order of the names, so lines can be straight.
 */
#include <stdlib.h>

#include "common/compiler.h"
#include "common/escape.h"
#include "utils/tool/memory.h"
#include "utils/verbena/fabric/picture.h"

#define ROW 28.0
#define LETTER 7.0
#define PADDING 20.0
#define LEAST_GAP 230.0
/* A gap that has no room for its tags grows by this much, at most so often. */
#define WIDENING 1.5
#define MOST_WIDENINGS 5

/* A spine with a management host or two on it is still no leaf. */
#define LEAF_SHARE 4

static size_t place_of(const struct picture *picture, const struct shape *shape)
{
	return shape - picture->shapes;
}

static void find_leaves(struct picture *picture)
{
	size_t *adapters = tool_allocate(picture->shape_count, sizeof(*adapters)), most = 0;

	for (size_t i = 0; i < picture->stroke_count; i++) {
		const struct stroke *stroke = &picture->strokes[i];
		size_t *count = &adapters[place_of(picture, stroke->ends[0])];

		if (stroke->ends[1]->home && stroke->look != LOOK_UNKNOWN) {
			*count += stroke->links;
			most = vb_max(most, *count);
		}
	}
	for (size_t i = 0; i < picture->shape_count; i++)
		picture->shapes[i].level =
			!picture->shapes[i].home && (!most || adapters[i] * LEAF_SHARE > most);
	free(adapters);
}

/* Gives the next level to the switches that touch this one. Were there any? */
static bool climb(struct picture *picture, unsigned int level)
{
	bool any = false;

	for (size_t i = 0; i < 2 * picture->stroke_count; i++) {
		struct shape **ends = picture->strokes[i / 2].ends, *far = ends[!(i % 2)];

		if (ends[i % 2]->level == level && !far->level && !far->home) {
			far->level = level + 1;
			any = true;
		}
	}
	return any;
}

/* What hangs from a leaf has level 0; from any other switch, a level above all. Returns the top. */
static unsigned int assign_levels(struct picture *picture)
{
	unsigned int switches = 1, top;

	find_leaves(picture);
	while (climb(picture, switches))
		switches++;
	top = switches;
	for (size_t i = 0; i < picture->shape_count; i++) {
		struct shape *shape = &picture->shapes[i];

		if (shape->home && shape->home->level > 1)
			top = shape->level = switches + 1;
	}
	return top;
}

/* Each leaf is level with the middle of what hangs from it. Returns the height. */
static double stack_leaves(struct picture *picture)
{
	size_t *rows = tool_allocate(picture->shape_count, sizeof(*rows));
	double *next = tool_allocate(picture->shape_count, sizeof(*next)), height = 0;

	for (size_t i = 0; i < picture->shape_count; i++) {
		if (picture->shapes[i].home)
			rows[place_of(picture, picture->shapes[i].home)]++;
	}
	for (size_t i = 0; i < picture->shape_count; i++) {
		double span = ROW * (double)(rows[i] ?: 1) + ROW / 4;

		if (picture->shapes[i].level != 1)
			continue;
		next[i] = height + ROW / 2 + ROW / 8;
		picture->shapes[i].middle.y = height + span / 2;
		height += span;
	}
	for (size_t i = 0; i < picture->shape_count; i++) {
		struct shape *shape = &picture->shapes[i];

		if (!shape->level && shape->home) {
			shape->middle.y = next[place_of(picture, shape->home)];
			next[place_of(picture, shape->home)] += ROW;
		}
	}
	free(next);
	free(rows);
	return height;
}

static int compare_heights(const void *first, const void *second)
{
	const struct shape *a = *(struct shape *const *)first, *b = *(struct shape *const *)second;

	return (a->middle.y > b->middle.y) - (a->middle.y < b->middle.y) ?: (a > b) - (a < b);
}

/* Evenly, in the order of each one's uppermost neighbour below, which keeps pods together. */
static void spread(struct picture *picture, unsigned int level, double height)
{
	struct shape **column = tool_allocate(picture->shape_count, sizeof(*column));
	size_t count = 0;
	double step;

	for (size_t i = 0; i < picture->shape_count; i++) {
		if (picture->shapes[i].level == level) {
			column[count++] = &picture->shapes[i];
			picture->shapes[i].middle.y = height;
		}
	}
	for (size_t i = 0; i < 2 * picture->stroke_count; i++) {
		struct shape **ends = picture->strokes[i / 2].ends;
		struct shape *near = ends[i % 2], *far = ends[!(i % 2)];

		if (near->level == level && far->level < level)
			near->middle.y = vb_min(near->middle.y, far->middle.y);
	}
	qsort(column, count, sizeof(*column), compare_heights);
	step = vb_max(height / (double)(count ?: 1), ROW);
	for (size_t i = 0; i < count; i++)
		column[i]->middle.y = height / 2 + step * ((double)i - (double)(count - 1) / 2);
	free(column);
}

/* A column's shapes are as wide as its widest. Returns its right edge. */
static double align(struct picture *picture, unsigned int level, double left)
{
	char line[PICTURE_LABEL_SIZE];
	size_t letters = 0;
	double width;

	for (size_t i = 0; i < picture->shape_count; i++) {
		if (picture->shapes[i].level == level)
			letters =
				vb_max(letters, vb_escape_line(line, sizeof(line),
							       picture->shapes[i].label, SIZE_MAX));
	}
	width = LETTER * (double)letters + PADDING;
	for (size_t i = 0; i < picture->shape_count; i++) {
		if (picture->shapes[i].level == level) {
			picture->shapes[i].width = width;
			picture->shapes[i].middle.x = left + width / 2;
		}
	}
	return left + width;
}

/* The gap that a stroke starts in, by the level of the column to its left. */
static unsigned int gap_of(const struct stroke *stroke)
{
	unsigned int a = stroke->ends[0]->level, b = stroke->ends[1]->level;

	return a == b ? a + 1 : vb_max(a, b);
}

/* Within a column it bows out to the left; otherwise it is straight. */
static void trace(struct stroke *stroke, double stretch)
{
	bool rising = stroke->ends[0]->level < stroke->ends[1]->level;
	const struct shape *left = stroke->ends[rising], *right = stroke->ends[!rising];
	struct point *curve = stroke->curve;

	curve[0] = curve[1] = (struct point){ left->middle.x + left->width / 2, left->middle.y };
	curve[3] = curve[2] = (struct point){ right->middle.x - right->width / 2, right->middle.y };
	if (left->level == right->level) {
		double span = right->middle.y - left->middle.y, loop = left == right ? 16 : 0;
		double bow = stretch * vb_min(40 + vb_max(span, -span) / 4, 200.0);

		curve[0].x = curve[3].x;
		curve[1] = (struct point){ curve[0].x - bow, curve[0].y - loop };
		curve[2] = (struct point){ curve[3].x - bow, curve[3].y + loop };
	}
}

struct gap {
	/* How many times its usual width it has. */
	double stretch;
	bool crowded;
};

static void place_across(struct picture *picture, unsigned int top, double height,
			 const struct gap *gaps)
{
	/* Steep lines are hard to follow. */
	double between_switches = vb_max(LEAST_GAP, vb_min(height / 2, 4 * LEAST_GAP)), left = 0;

	for (unsigned int level = top + 1; level--;)
		left = align(picture, level, left) +
		       gaps[level].stretch * (level > 1 ? between_switches : LEAST_GAP);
	for (size_t i = 0; i < picture->stroke_count; i++)
		trace(&picture->strokes[i], gaps[gap_of(&picture->strokes[i])].stretch);
	picture_place_tags(picture);
}

/* Was any crowded? */
static bool widen(const struct picture *picture, struct gap *gaps, unsigned int count)
{
	bool any = false;

	for (size_t i = 0; i < picture->stroke_count; i++)
		gaps[gap_of(&picture->strokes[i])].crowded |= picture->strokes[i].crowded;
	for (struct gap *gap = gaps; gap < gaps + count; gap++) {
		any |= gap->crowded;
		*gap = (struct gap){ .stretch = gap->stretch * (gap->crowded ? WIDENING : 1) };
	}
	return any;
}

void picture_lay_out(struct picture *picture)
{
	unsigned int top = assign_levels(picture), gap_count = top + 2, widenings = 0;
	struct gap *gaps = tool_allocate(gap_count, sizeof(*gaps));
	double height = stack_leaves(picture);

	for (unsigned int level = 2; level <= top; level++)
		spread(picture, level, height);
	for (unsigned int i = 0; i < gap_count; i++)
		gaps[i].stretch = 1;
	do
		place_across(picture, top, height, gaps);
	while (widenings++ < MOST_WIDENINGS && widen(picture, gaps, gap_count));
	free(gaps);
}
