target_sources(verbena PRIVATE adapters.c command.c modules.c)
