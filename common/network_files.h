/* The part of soft_files.h's table that is for devices on network interfaces. */
#ifndef VB_COMMON_NETWORK_FILES_H
#define VB_COMMON_NETWORK_FILES_H

#include "common/soft_files.h"

/* How many entries there are. They are made once, when VERBENA_DEVICES first has such a device. */
size_t vb_network_files(const struct vb_file **files);

/* As vb_file_read(), for a file that tells of the interface, and without the newline. */
int vb_network_file_read(const struct vb_file *file, char *text);

#endif
