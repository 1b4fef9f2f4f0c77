/* What `verbena status` finds. Looking changes nothing. A string that is not known is empty. */
#ifndef VB_UTILS_VERBENA_STATUS_SURVEY_H
#define VB_UTILS_VERBENA_STATUS_SURVEY_H

#include <limits.h>
#include <stddef.h>

#include "providers/soft/local/files.h"

#define SURVEY_SOFT_NAME "soft0"
#define SURVEY_WORD 64

struct survey_counter {
	char name[NAME_MAX + 1];
	uint64_t value;
};

/* One of a port's folders of counters in sysfs. */
struct survey_counters {
	struct survey_counter *all;
	size_t count;
};

struct survey_port {
	uint32_t number;
	uint32_t lid;
	char state[SURVEY_WORD], link_layer[SURVEY_WORD], gid[SURVEY_WORD];
	/* As in "LinkUp", and "100 Gb/sec (4X EDR)". Only the kernel's have them. */
	char physical_state[SURVEY_WORD], rate[SURVEY_WORD];
	uint64_t bits_per_second;
	struct survey_counters counters, hw_counters;
};

struct survey_qp {
	uint32_t number, peer;
	const char *type, *state;
	struct soft_traffic traffic;
};

struct survey_process {
	/* Is its traffic known? On a software device, nothing is known otherwise. */
	bool counted;
	/* Tells it from the device's others. On a software device, from earlier ones too. */
	uint64_t id;
	/* 0 for a module of the kernel, whose name is in brackets. */
	uint32_t pid;
	char name[SURVEY_WORD];
	struct soft_traffic traffic;
	struct survey_qp *qps;
	size_t qp_count;
};

/* What has gone over a software device. */
struct survey_use {
	struct soft_traffic traffic;
	struct survey_process *processes;
	size_t process_count;
};

struct survey_device {
	char name[NAME_MAX + 1];
	char guid[SURVEY_WORD];
	struct survey_port *ports;
	size_t port_count;
	/* Of a kernel device: who has QPs on it, unless an errno says why that is not known. */
	struct survey_use owners;
	int owners_error;
};

struct survey_network {
	/* Its name is VERBENA_DEVICES's for it, or else its latest user's. */
	struct survey_device device;
	bool roce;
	char interface[NAME_MAX + 1];
	struct survey_use use;
};

struct survey {
	/* If so, nothing more is known of soft0. */
	bool soft_not_installed;
	/* soft0 has a port only if its fabric exists. */
	struct survey_device soft;
	char *fabric;
	bool fabric_exists;
	/* The first reason why what is said of soft0 is incomplete, or NULL. */
	char *problem;
	struct survey_use use;

	struct survey_network *network;
	size_t network_count;

	struct survey_device *kernel;
	size_t kernel_count;
};

/* Any kind of device. */
struct survey_entry {
	const struct survey_device *device;
	const struct survey_use *use;
	/* `interface` is NULL for soft0 and the kernel's. */
	const char *kind, *interface;
	bool soft, roce;
};

/* False past the last. */
bool survey_entry(const struct survey *survey, size_t index, struct survey_entry *entry);

/* A command's --fabric, which may be NULL. Complains of a bad one. */
bool survey_choose_fabric(const char *fabric);

void survey_soft(struct survey *survey);
void survey_kernel(struct survey *survey);
void survey_free(struct survey *survey);

/* Prints the problem on stderr. True if there is none. */
bool survey_complain(const struct survey *survey);

/* Two steps of survey_soft(). They add the network devices that are asked for, and were used. */
void survey_requested(struct survey *survey);
void survey_used(struct survey *survey);

/* A step of survey_kernel(). */
void survey_owners(struct survey_device *device);

struct survey_qp *survey_add_qp(struct survey_process *process, uint32_t number, uint32_t peer,
				uint8_t type, uint8_t state);

/* As sysfs writes GUIDs and GIDs. */
void survey_format_address(char *text, const uint8_t *bytes, size_t size);

#endif
