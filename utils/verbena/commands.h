/* The subcommands of `verbena`. Each gets the whole command line, with optind past its name. */
#ifndef VB_UTILS_VERBENA_COMMANDS_H
#define VB_UTILS_VERBENA_COMMANDS_H

#define EXIT_USAGE 2

int command_adapters(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_fabric(int argc, char **argv);
int command_run(int argc, char **argv);
int command_status(int argc, char **argv);
int command_top(int argc, char **argv);

#endif
