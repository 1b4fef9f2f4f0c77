/* Each tag takes the free place on its curve that is nearest the middle, in the strokes' order. */
#include <stdlib.h>
#include <string.h>

#include "common/compiler.h"
#include "utils/tool/memory.h"
#include "utils/verbena/fabric/picture.h"

/* In points, with a margin. */
#define SHAPE_HEIGHT 24.0
#define TAG_HEIGHT 17.0
#define TAG_LETTER 5.8
#define TAG_PADDING 12.0

/* The places that are tried on each side of the middle. */
#define STEPS 48

struct box {
	struct point middle;
	double width, height;
};

/* What is taken, in horizontal bands by its middle. No box is higher than a band. */
struct page {
	struct band {
		struct box *boxes;
		size_t count;
	} * bands;
	size_t band_count;
};

/* Far ones share a band, which costs only time. */
static struct band *band_at(const struct page *page, double y, int offset)
{
	long count = (long)page->band_count;

	return &page->bands[(((long)(y / SHAPE_HEIGHT) + offset) % count + count) % count];
}

static bool are_near(double a, double b, double sizes)
{
	return vb_max(a - b, b - a) < sizes / 2;
}

static bool is_free(const struct page *page, struct box box)
{
	for (int offset = -1; offset <= 1; offset++) {
		const struct band *band = band_at(page, box.middle.y, offset);

		for (size_t i = 0; i < band->count; i++) {
			const struct box *other = &band->boxes[i];

			if (are_near(box.middle.x, other->middle.x, box.width + other->width) &&
			    are_near(box.middle.y, other->middle.y, box.height + other->height))
				return false;
		}
	}
	return true;
}

static void occupy(const struct page *page, struct box box)
{
	struct band *band = band_at(page, box.middle.y, 0);

	*tool_push(band->boxes, band->count) = box;
}

static struct point along(const struct point curve[4], double t)
{
	const double weights[] = { (1 - t) * (1 - t) * (1 - t), 3 * t * (1 - t) * (1 - t),
				   3 * t * t * (1 - t), t * t * t };
	struct point point = { 0 };

	for (int i = 0; i < 4; i++) {
		point.x += weights[i] * curve[i].x;
		point.y += weights[i] * curve[i].y;
	}
	return point;
}

static void place(const struct page *page, struct stroke *stroke)
{
	/* The strokes that fan out to adapters are further apart past the middle. */
	double best = stroke->ends[1]->home ? 0.62 : 0.5;
	struct box box = { .width = TAG_LETTER * (double)strlen(stroke->tag) + TAG_PADDING,
			   .height = TAG_HEIGHT };

	stroke->tag_middle = along(stroke->curve, best);
	stroke->crowded = true;
	for (int turn = 1; stroke->crowded && turn <= 2 * STEPS; turn++) {
		int steps = turn / 2;
		double room = turn % 2 ? -best : 1 - best;

		box.middle = along(stroke->curve, best + room * steps / STEPS);
		stroke->crowded = !is_free(page, box);
	}
	if (stroke->crowded)
		return;
	stroke->tag_middle = box.middle;
	occupy(page, box);
}

void picture_place_tags(struct picture *picture)
{
	size_t band_count = 2 * picture->shape_count + 1;
	const struct page page = { tool_allocate(band_count, sizeof(struct band)), band_count };

	for (size_t i = 0; i < picture->shape_count; i++)
		occupy(&page, (struct box){ picture->shapes[i].middle, picture->shapes[i].width,
					    SHAPE_HEIGHT });
	for (size_t i = 0; i < picture->stroke_count; i++) {
		if (picture->strokes[i].tag)
			place(&page, &picture->strokes[i]);
	}
	for (size_t i = 0; i < band_count; i++)
		free(page.bands[i].boxes);
	free(page.bands);
}
