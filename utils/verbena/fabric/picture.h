/*
 * A subnet as shapes and strokes. What is sound is quiet: parallel links share a stroke, and in a
 * large subnet a switch's adapters share a shape. What has a problem is alone, with its number.
 */
#ifndef VB_UTILS_VERBENA_FABRIC_PICTURE_H
#define VB_UTILS_VERBENA_FABRIC_PICTURE_H

#include "utils/verbena/fabric/report.h"

/* Every byte of two descriptions escaped, and the words around them. */
#define PICTURE_LABEL_SIZE 1024

enum look {
	LOOK_PLAIN,
	LOOK_SWITCH,
	LOOK_MANAGER,
	LOOK_SLOW,
	LOOK_FAULTY,
	LOOK_UNKNOWN,
	LOOKS
};

/* In points, rightwards and downwards. */
struct point {
	double x, y;
};

struct shape {
	char *label;
	enum look look;
	/* NULL for several adapters, and for what was not seen. */
	const struct node *node;
	/* The switch that it hangs from. NULL for a switch, or where there is none. */
	struct shape *home;

	/* Set by picture_lay_out(). Level 1 is that of the leaf switches. */
	unsigned int level;
	struct point middle;
	double width;
};

struct stroke {
	struct shape *ends[2];
	enum look look;
	size_t links;
	/* May be NULL. */
	char *tag;

	/* Set by picture_lay_out(): a Bézier curve, and a point on it. */
	struct point curve[4], tag_middle;
	/* Its tag found no free place, and covers something. */
	bool crowded;
};

struct picture {
	struct shape *shapes;
	struct stroke *strokes;
	size_t shape_count, stroke_count;
	/* The rate of every stroke that does not say otherwise. */
	struct rate usual;
};

void picture_draw(struct picture *picture, const struct fabric_report *report);
/* Puts each level in a column, the top of the tree at the left. */
void picture_lay_out(struct picture *picture);
/* A step of that: puts each tag on its curve, clear of the shapes and the other tags. */
void picture_place_tags(struct picture *picture);
void picture_free(struct picture *picture);

#endif
