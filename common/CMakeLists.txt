add_library(common STATIC
  address_space.c capture_file.c escape.c event_fd.c fault_spec.c interface.c line_file.c
  network_files.c sleep.c soft_files.c soft_requests.c spinlock.c words.c words_numbers.c)
set_target_properties(common PROPERTIES C_VISIBILITY_PRESET hidden)
