verbena_library(rdmacm SOVERSION 1 ABI_VERSION 1.5 REQUIRES libibverbs SOURCES
  address.c addrinfo.c bind.c channel_fd.c connect.c deliver.c device.c ep.c event.c id.c
  lookup.c multicast.c option.c qp.c qp_state.c queue.c resolve.c
  rsocket/address.c rsocket/connection.c rsocket/embed.c rsocket/epoll_items.c
  rsocket/epoll_table.c rsocket/epoll_wait.c rsocket/memory.c rsocket/open.c rsocket/options.c
  rsocket/poll.c rsocket/poll_call.c rsocket/ready.c rsocket/select.c rsocket/table.c
  rsocket/transfer.c rsocket/wait.c rsocket/waker.c
  rsocket/datagram/datagram.c rsocket/datagram/lane.c rsocket/datagram/peer.c
  rsocket/datagram/udp.c rsocket/datagram/wire.c
  rsocket/stream/close.c rsocket/stream/connect.c rsocket/stream/data.c rsocket/stream/hello.c
  rsocket/stream/iomap.c rsocket/stream/listen.c rsocket/stream/post.c rsocket/stream/progress.c
  rsocket/stream/queues.c rsocket/stream/service.c rsocket/stream/stream.c rsocket/stream/upkeep.c
  ucma/address.c ucma/cause.c ucma/connect.c ucma/endpoint.c ucma/event.c ucma/file.c
  ucma/multicast.c ucma/route.c trace/exports.c trace/sockets.c trace/structures.c)
verbena_traced(rdmacm "_str$")
target_link_libraries(rdmacm PUBLIC ibverbs PRIVATE common Threads::Threads)
