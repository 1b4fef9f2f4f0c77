add_library(common STATIC address_space.c event_fd.c interface.c line_file.c soft_files.c
            spinlock.c)
set_target_properties(common PROPERTIES C_VISIBILITY_PRESET hidden)
