/* The checks. Each adds its findings under the current subject. */
#ifndef VB_UTILS_VERBENA_DOCTOR_CHECKS_H
#define VB_UTILS_VERBENA_DOCTOR_CHECKS_H

#include "utils/verbena/doctor/findings.h"
#include "utils/verbena/doctor/machine.h"
#include "utils/verbena/doctor/shell.h"

/* Of the host. */
void check_library(struct findings *findings, const struct machine *machine);
void check_modules(struct findings *findings, const struct machine *machine);
void check_system(struct findings *findings, const struct machine *machine);
void check_memlock(struct findings *findings, const struct machine *machine);
void check_copy(struct findings *findings, const struct machine *machine);
void check_governor(struct findings *findings, const struct machine *machine);
void check_socket_buffers(struct findings *findings);
/* Can the software devices use the directory? */
bool check_fabric(struct findings *findings);

/* Of a device. */
void check_access(struct findings *findings, const struct machine *machine,
		  const struct device *device);
void check_ports(struct findings *findings, const struct machine *machine,
		 const struct device *device);
void check_placement(struct findings *findings, const struct machine *machine,
		     const struct device *device);

/* Of findings->peer. */
void check_peer(struct findings *findings, const struct machine *machine);

/* These add commands to the latest finding. */
void fix_memlock(struct findings *findings, const struct machine *machine);
/* Only where the package verbena-system is installed. */
void fix_system(struct findings *findings);
/* Moves to a fresh fabric directory. */
void fix_fabric(struct findings *findings, const char *remark);
/* For /dev/infiniband/NAME, whose folder in sysfs is class/CLASS/NAME. */
void fix_node(struct findings *findings, const struct machine *machine, const char *class,
	      const char *name);
/* For a failure, by the library's own words. False if they suggest nothing. */
bool fix_by_cause(struct findings *findings, const struct machine *machine, const char *why);
/* The same, or else where to look next. The device may be NULL. */
void fix_trial(struct findings *findings, const struct machine *machine,
	       const struct device *device, const struct trial *trial);

#endif
