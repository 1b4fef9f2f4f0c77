/* Prints the named files of the first device, or "-", as the library reads them. */
#include <infiniband/verbs.h>
#include <stdio.h>

#include "libibverbs/undeclared.h"

int main(int argc, char **argv)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	/* Just enough for a GUID. */
	char line[20];

	if (!list || !*list)
		return 1;
	for (int i = 1; i < argc; i++) {
		int length = ibv_read_sysfs_file((*list)->ibdev_path, argv[i], line, sizeof(line));

		puts(length < 0 ? "-" : line);
	}
	ibv_free_device_list(list);
	return 0;
}
