verbena(1)

# NAME

verbena - run programs on Verbena, and inspect its devices

# SYNOPSIS

*verbena* _command_ [_argument_...]

# DESCRIPTION

*run*
	Run a program on Verbena's libraries and software device. See
	*verbena-run*(1).

*doctor*
	Find what keeps RDMA from working, and how to fix it. See
	*verbena-doctor*(1).

*status*
	Show the devices, and the traffic that they have carried. See
	*verbena-status*(1).

*top*
	Show live rates and errors of devices, processes and QPs. See
	*verbena-top*(1).

*fabric*
	Map an InfiniBand subnet, and find its slow links and errors. See
	*verbena-fabric*(1).

*adapters*
	Say which of this host's adapters Verbena drives. See *verbena-adapters*(1).

# OPTIONS

*--help*
	List the commands. After a command, describe that one.

*--version*
	Print the version.

# EXIT STATUS

The command's own, or 2 if it is missing or unknown.

# ERRORS

unknown command, unknown option
	The first word is none of the above. A command's options go after its name.

# SEE ALSO

*verbena*(7), *rdma_cm*(7)
