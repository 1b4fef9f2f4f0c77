/* The subcommands of `verbena`. Each gets the whole command line, with optind past its name. */
#ifndef VB_UTILS_VERBENA_COMMANDS_H
#define VB_UTILS_VERBENA_COMMANDS_H

#define EXIT_USAGE 2
/* For a command whose statuses 0 and 1 are answers: it has none, or could not print it. */
#define EXIT_UNKNOWN 3

int command_adapters(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_fabric(int argc, char **argv);
int command_run(int argc, char **argv);
int command_status(int argc, char **argv);
int command_top(int argc, char **argv);

#endif
