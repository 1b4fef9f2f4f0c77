# It needs no other library of ours, so it has the logger in itself too.
verbena_library(ibumad SOVERSION 3 ABI_VERSION 3.4 SOURCES
  adapter.c agent.c buffer.c choice.c device_list.c names.c pairs.c port.c report.c sysfs.c
  ../libibverbs/log.c ../libibverbs/sentence.c)
target_link_libraries(ibumad PRIVATE common)
