/*
 * Rounds in a multicast group. The survivor and the bystander are its residents, and each visitor
 * joins and leaves. Every member sends a stream of numbered messages, and checks each that it
 * hears.
 */
#ifndef VB_TESTS_DEATHS_GROUP_H
#define VB_TESTS_DEATHS_GROUP_H

#include "residents.h"

#define RESIDENTS 2
#define NOT_LISTENING UINT64_MAX

/*
 * Counts of one sender's messages. It keeps within reach of its hearers, so none lacks a receive.
 */
struct stream {
	_Atomic uint64_t posted, succeeded;
	_Atomic uint64_t heard[RESIDENTS];
	/* The rest are of a resident's stream only. */
	_Atomic uint64_t heard_by_visitor;
	/* Its passes through its loop; and those in a row in which a send could not leave. */
	_Atomic uint64_t passes, passes_held;
	/* It is as far ahead of the visitor as it may be. */
	_Atomic bool out_of_reach;
};

struct group {
	/* As rdma_cm gave them to the survivor. */
	struct ibv_ah_attr address;
	uint32_t qkey;
	_Atomic bool joined[RESIDENTS];
	/* The residents do not send before both have joined. */
	_Atomic bool open;
	/* The present visitor's. */
	unsigned visitors_stream;
	/* The residents', and then one for each visitor. */
	unsigned stream_count;
	struct stream streams[];
};

extern struct group *group;

/* group.c */
void conduct_group(unsigned first, unsigned rounds);

/* member.c */
void be_first_resident(struct board *board);
void be_second_resident(struct board *board);
void be_member(struct board *board);

#endif
