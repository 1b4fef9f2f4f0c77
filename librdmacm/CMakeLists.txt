verbena_library(rdmacm SOVERSION 1 ABI_VERSION 1.5 REQUIRES libibverbs SOURCES
  address.c addrinfo.c channel_fd.c connect.c device.c endpoint.c event.c id.c lookup.c multicast.c
  option.c qp.c queue.c rpoll.c sleep.c
  ucma/address.c ucma/cause.c ucma/connect.c ucma/endpoint.c ucma/event.c ucma/file.c
  ucma/multicast.c ucma/route.c trace/exports.c trace/structures.c)
verbena_traced(rdmacm "_str$")
target_link_libraries(rdmacm PUBLIC ibverbs PRIVATE common Threads::Threads)
