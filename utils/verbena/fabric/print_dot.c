/* For Graphviz, with every position given. The numbered problems are listed above the picture. */
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/compiler.h"
#include "common/escape.h"
#include "utils/verbena/fabric/picture.h"

#define MOST_LISTED 40
#define POINTS_PER_INCH 72

static const struct {
	const char *style, *fill, *outline, *line;
} looks[LOOKS] = {
	[LOOK_PLAIN] = { "filled,rounded", "#f6f6f6", "#8c8c8c", "#8493a680" },
	[LOOK_SWITCH] = { "filled", "#dbe7f6", "#3f6595", NULL },
	[LOOK_MANAGER] = { "filled,rounded", "#dcf2dc", "#2e7d32", NULL },
	[LOOK_SLOW] = { "filled,rounded,bold", "#ffeccc", "#d97a00", "#d97a00" },
	[LOOK_FAULTY] = { "filled,rounded,bold", "#fde0e0", "#d11a2a", "#d11a2a" },
	[LOOK_UNKNOWN] = { "filled,rounded,bold,dashed", "#fde0e0", "#d11a2a", "#d11a2a" },
};

/* Inside quotes, where Graphviz expands backslashes and HTML's entities. */
static void print_text(const char *text)
{
	char line[PICTURE_LABEL_SIZE];

	vb_escape_line(line, sizeof(line), text, SIZE_MAX);
	for (const char *next = line; *next; next++) {
		if (*next == '"' || *next == '\\')
			putchar('\\');
		putchar(*next);
		if (*next == '&')
			fputs("amp;", stdout);
	}
}

static void print_heading(const struct fabric_report *report, struct rate usual)
{
	const struct problems *problems = report->problems;
	char *nodes = fabric_count_nodes(report->subnet);

	printf("graph subnet {\n\tlabel=\"%s.", nodes);
	free(nodes);
	if (rate_known(usual))
		printf(" Links run at %s unless marked.", rate_full(usual).text);
	if (fabric_why_uncounted(report))
		fputs(" Counters were not read.", stdout);
	fputs(problems->count ? "\\l \\l" : " No problems.\\l", stdout);
	for (size_t i = 0; i < problems->count && i < MOST_LISTED; i++) {
		printf("#%zu  ", i + 1);
		print_text(problems->list[i].text);
		fputs("\\l", stdout);
	}
	if (problems->count > MOST_LISTED)
		printf("and %zu more, which 'verbena fabric' lists in this order\\l",
		       problems->count - MOST_LISTED);
	puts(" \\l\";\n"
	     "\tgraph [layout=nop2, splines=false, outputorder=edgesfirst, pad=0.25, labelloc=t,\n"
	     "\t\tlabeljust=l, fontname=Helvetica, fontsize=11];\n"
	     "\tnode [shape=box, height=0.3, fontname=Helvetica, fontsize=11];");
}

static void print_box(const char *label, enum look look, struct point middle)
{
	fputs(" [label=\"", stdout);
	print_text(label);
	printf("\", pos=\"%.0f,%.0f\", style=\"%s\", fillcolor=\"%s\", color=\"%s\"", middle.x,
	       -middle.y, looks[look].style, looks[look].fill, looks[look].outline);
}

static void print_shape(const struct picture *picture, const struct shape *shape)
{
	printf("\tn%td", shape - picture->shapes);
	print_box(shape->label, shape->look, shape->middle);
	printf(", width=%.2f", shape->width / POINTS_PER_INCH);
	if (shape->node)
		printf(", tooltip=\"" GUID_FORMAT "\"", shape->node->info.guid);
	puts("];");
}

static void print_stroke(const struct picture *picture, const struct stroke *stroke)
{
	double weight = 0.6 + 0.3 * (double)vb_min(stroke->links, (size_t)8);
	const struct point *curve = stroke->curve;

	printf("\tn%td -- n%td [pos=\"", stroke->ends[0] - picture->shapes,
	       stroke->ends[1] - picture->shapes);
	for (int i = 0; i < 4; i++)
		printf("%s%.0f,%.0f", i ? " " : "", curve[i].x, -curve[i].y);
	printf("\", color=\"%s\", penwidth=%.1f, tooltip=\"%zu link%s\"%s];\n",
	       looks[stroke->look].line, stroke->look == LOOK_PLAIN ? weight : 3, stroke->links,
	       plural(stroke->links), stroke->look == LOOK_UNKNOWN ? ", style=dashed" : "");
}

static void print_tag(const struct stroke *stroke, size_t number)
{
	printf("\ttag%zu", number);
	print_box(stroke->tag, stroke->look, stroke->tag_middle);
	puts(", fontsize=9, height=0.2, width=0.2, margin=\"0.06,0.02\"];");
}

void fabric_print_dot(const struct fabric_report *report)
{
	struct picture picture;

	/* The file is UTF-8 whatever the terminal is. */
	setlocale(LC_CTYPE, "C.UTF-8");
	picture_draw(&picture, report);
	picture_lay_out(&picture);
	print_heading(report, picture.usual);
	for (size_t i = 0; i < picture.shape_count; i++)
		print_shape(&picture, &picture.shapes[i]);
	for (size_t i = 0, tags = 0; i < picture.stroke_count; i++) {
		if (picture.strokes[i].tag)
			print_tag(&picture.strokes[i], tags++);
	}
	for (size_t i = 0; i < picture.stroke_count; i++)
		print_stroke(&picture, &picture.strokes[i]);
	puts("}");
	picture_free(&picture);
}
