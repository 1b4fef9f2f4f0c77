#include "utils/verbena/fabric/picture.h"

#include <stdlib.h>

#include "utils/tool/memory.h"
#include "utils/tool/tool.h"

/* With more adapters than this, they share shapes. */
#define MOST_SINGLE 32
/* The problems that one tag names. */
#define MOST_NAMED 3

/* The problems of one node or link: "#3 slow, #5 errors". */
struct tag {
	char *text;
	unsigned int count;
	enum look look;
};

/* What is known of each node. */
struct figure {
	/* NULL if it shares one. */
	struct shape *shape;
	/* For itself, and for its ports that lead to nobody known. */
	struct tag own, beyond;
	/* By port, for the links that it leads. NULL if all are sound. */
	struct tag *links;
};

struct sketch {
	struct picture *picture;
	struct figure *figures;
};

static struct tag *tag_for(const struct sketch *sketch, const struct problem *problem)
{
	const struct port *port = problem->port;
	struct figure *figure = &sketch->figures[problem->node->index];

	if (!port || problem->kind == PROBLEM_MANAGER)
		return &figure->own;
	if (!port->peer)
		return problem->kind == PROBLEM_ERRORS ? &figure->own : &figure->beyond;
	port = port_leads_link(port) ? port : port->peer;
	figure = &sketch->figures[port->node->index];
	if (!figure->links)
		figure->links = tool_allocate(port->node->info.ports + 1, sizeof(struct tag));
	return &figure->links[port->number];
}

static void tag_problems(const struct sketch *sketch, const struct problems *problems)
{
	for (size_t i = 0; i < problems->count; i++) {
		const struct problem *problem = &problems->list[i];
		struct tag *tag;

		if (!problem->node)
			continue;
		tag = tag_for(sketch, problem);
		tag->look =
			vb_max(tag->look, (enum look)(problem->kind == PROBLEM_SLOW ? LOOK_SLOW
										    : LOOK_FAULTY));
		if (++tag->count <= MOST_NAMED)
			tool_append(&tag->text, "%s#%zu %s", tag->text ? ", " : "", i + 1,
				    problem_kind_name(problem->kind));
		else if (tag->count == MOST_NAMED + 1)
			tool_append(&tag->text, ", ...");
	}
}

/* NULL if the port's link is sound. */
static struct tag *link_tag(const struct sketch *sketch, const struct port *port)
{
	const struct port *leader = port_leads_link(port) ? port : port->peer;
	struct tag *tags = sketch->figures[leader->node->index].links;

	return tags && tags[leader->number].count ? &tags[leader->number] : NULL;
}

static bool same_rate(struct rate a, struct rate b)
{
	return a.width == b.width && a.speed == b.speed;
}

static struct shape *add_shape(struct picture *picture, char *label, enum look look)
{
	picture->shapes[picture->shape_count] = (struct shape){ .label = label, .look = look };
	return &picture->shapes[picture->shape_count++];
}

static void add_stroke(struct picture *picture, struct stroke stroke)
{
	picture->strokes[picture->stroke_count++] = stroke;
}

/* An adapter with nothing to say, and one ordinary link to a switch. */
static bool may_share(const struct sketch *sketch, struct node *node)
{
	unsigned int links = 0;

	if (node->info.type != NODE_ADAPTER || sketch->figures[node->index].own.count)
		return false;
	node_each_port(node, port) {
		if (port->peer && (links++ || !node_is_switch(port->peer->node) ||
				   port->manager_outcome != UNASKED || link_tag(sketch, port) ||
				   !same_rate(link_rate(port), sketch->picture->usual)))
			return false;
	}
	return links;
}

static void draw_node(const struct sketch *sketch, struct node *node)
{
	struct figure *figure = &sketch->figures[node->index];
	struct shape *shape = add_shape(sketch->picture, tool_format("%s", node->name),
					node_is_switch(node) ? LOOK_SWITCH : LOOK_PLAIN);

	figure->shape = shape;
	shape->node = node;
	if (node->info.type == NODE_ROUTER)
		tool_append(&shape->label, " (router)");
	node_each_port(node, port) {
		if (port_manager_state(port) && shape->look != LOOK_MANAGER) {
			tool_append(&shape->label, " (%s SM)", port_manager_state(port));
			shape->look = LOOK_MANAGER;
		}
	}
	if (figure->own.count) {
		tool_append(&shape->label, "  %s", figure->own.text);
		shape->look = LOOK_FAULTY;
	}
}

static struct shape *shape_of(const struct sketch *sketch, const struct node *node)
{
	return sketch->figures[node->index].shape;
}

static void find_home(const struct sketch *sketch, struct node *node)
{
	struct shape *shape = shape_of(sketch, node);

	node_each_port(node, port) {
		if (!shape->home && port->peer && node_is_switch(port->peer->node))
			shape->home = shape_of(sketch, port->peer->node);
	}
}

static void hang(const struct sketch *sketch, const struct node *from, struct shape *shape,
		 size_t links)
{
	shape->home = shape_of(sketch, from);
	add_stroke(sketch->picture, (struct stroke){ .ends = { shape->home, shape },
						     .look = shape->look,
						     .links = links });
}

static void draw_shared(const struct sketch *sketch, struct node *node)
{
	const struct node *first = NULL, *last = NULL;
	size_t count = 0;
	char *label;

	node_each_port(node, port) {
		const struct node *far = port->peer ? port->peer->node : NULL;

		if (!far || shape_of(sketch, far))
			continue;
		count++;
		first = !first || far->index < first->index ? far : first;
		last = !last || far->index > last->index ? far : last;
	}
	if (!count)
		return;
	label = count == 1 ? tool_format("%s", first->name)
			   : tool_format("%zu adapters: %s ... %s", count, first->name, last->name);
	hang(sketch, node, add_shape(sketch->picture, label, LOOK_PLAIN), count);
}

static bool runs_beside(const struct sketch *sketch, const struct port *a, const struct port *b)
{
	return port_leads_link(b) && a->peer->node == b->peer->node && !link_tag(sketch, b) &&
	       same_rate(link_rate(a), link_rate(b));
}

static void draw_link(const struct sketch *sketch, const struct port *port)
{
	const struct tag *tag = link_tag(sketch, port);
	struct stroke stroke = { .ends = { shape_of(sketch, port->node),
					   shape_of(sketch, port->peer->node) } };

	if (tag) {
		stroke.look = tag->look;
		stroke.links = 1;
		stroke.tag = tag->text;
	} else {
		node_each_port(port->node, other) {
			if (runs_beside(sketch, port, other) && !stroke.links++ && other != port)
				return;
		}
	}
	if (!same_rate(link_rate(port), sketch->picture->usual))
		tool_append(&stroke.tag, "%s%s", tag ? ": " : "", rate_brief(link_rate(port)).text);
	add_stroke(sketch->picture, stroke);
}

static void draw_neighbours(const struct sketch *sketch, struct node *node)
{
	const struct tag *beyond = &sketch->figures[node->index].beyond;

	if (node_is_switch(node))
		draw_shared(sketch, node);
	else
		find_home(sketch, node);
	if (beyond->count)
		hang(sketch, node,
		     add_shape(sketch->picture, tool_format("unknown  %s", beyond->text),
			       LOOK_UNKNOWN),
		     beyond->count);
	node_each_port(node, port) {
		if (port_leads_link(port) && shape_of(sketch, port->peer->node))
			draw_link(sketch, port);
	}
}

void picture_draw(struct picture *picture, const struct fabric_report *report)
{
	const struct subnet *subnet = report->subnet;
	const struct sketch sketch = { picture,
				       tool_allocate(subnet->count, sizeof(struct figure)) };
	struct census census;
	size_t adapters = 0;

	fabric_count_links(subnet, &census);
	*picture = (struct picture){
		.shapes = tool_allocate(2 * subnet->count, sizeof(struct shape)),
		.strokes = tool_allocate(census.links + subnet->count, sizeof(struct stroke)),
		.usual = census.rates[0].rate,
	};
	tag_problems(&sketch, report->problems);
	for (size_t at = 0; at < subnet->count; at++)
		adapters += !node_is_switch(subnet->nodes[at]);
	for (size_t at = 0; at < subnet->count; at++) {
		if (report->nodes || adapters <= MOST_SINGLE ||
		    !may_share(&sketch, subnet->nodes[at]))
			draw_node(&sketch, subnet->nodes[at]);
	}
	for (size_t at = 0; at < subnet->count; at++) {
		if (sketch.figures[at].shape)
			draw_neighbours(&sketch, subnet->nodes[at]);
	}
	for (size_t at = 0; at < subnet->count; at++) {
		free(sketch.figures[at].own.text);
		free(sketch.figures[at].beyond.text);
		/* Their texts now belong to the strokes. */
		free(sketch.figures[at].links);
	}
	free(sketch.figures);
}

void picture_free(struct picture *picture)
{
	for (size_t i = 0; i < picture->shape_count; i++)
		free(picture->shapes[i].label);
	for (size_t i = 0; i < picture->stroke_count; i++)
		free(picture->strokes[i].tag);
	free(picture->shapes);
	free(picture->strokes);
}
