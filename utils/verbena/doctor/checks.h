/* The checks. Each adds its findings under the current subject. */
#ifndef VB_UTILS_VERBENA_DOCTOR_CHECKS_H
#define VB_UTILS_VERBENA_DOCTOR_CHECKS_H

#include "utils/verbena/doctor/fixes.h"
#include "utils/verbena/doctor/shell.h"

/* Of the host. */
void check_library(struct findings *findings, const struct machine *machine);
void check_modules(struct findings *findings, const struct machine *machine);
void check_system(struct findings *findings, const struct machine *machine);
void check_memlock(struct findings *findings, const struct machine *machine);
void check_copy(struct findings *findings, const struct machine *machine);
void check_governor(struct findings *findings);
void check_socket_buffers(struct findings *findings);
/* Can the software devices use the directory? */
bool check_fabric(struct findings *findings);

/* Of a device. */
void check_access(struct findings *findings, const struct machine *machine,
		  const struct device *device);
void check_ports(struct findings *findings, const struct machine *machine,
		 const struct device *device);
void check_placement(struct findings *findings, const struct device *device);

/* Of findings->peer. */
void check_peer(struct findings *findings, const struct machine *machine);

#endif
