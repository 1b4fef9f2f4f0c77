/* The remedies that several checks offer. Each adds commands to the latest finding. */
#ifndef VB_UTILS_VERBENA_DOCTOR_FIXES_H
#define VB_UTILS_VERBENA_DOCTOR_FIXES_H

#include "utils/verbena/doctor/findings.h"
#include "utils/verbena/doctor/machine.h"

void fix_module(struct findings *findings, const struct machine *machine, const char *module);
void fix_memlock(struct findings *findings, const struct machine *machine);
/* Only where the package verbena-system is installed. */
void fix_system(struct findings *findings);
/* Moves to a fresh fabric directory. */
void fix_fabric(struct findings *findings, const char *remark);
/* For /dev/infiniband/NAME, whose folder in sysfs is class/CLASS/NAME. */
void fix_node(struct findings *findings, const char *class, const char *name);
/* For a failure, by the library's own words. False if they suggest nothing. */
bool fix_by_cause(struct findings *findings, const struct machine *machine, const char *why);
/* The same, or else where to look next. The device may be NULL. */
void fix_trial(struct findings *findings, const struct machine *machine,
	       const struct device *device, const struct trial *trial);

/* Why no file can be made there, or NULL. */
const char *trouble_with_disk(const char *path);

#endif
