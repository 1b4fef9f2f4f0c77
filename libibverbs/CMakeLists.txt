verbena_library(ibverbs SOVERSION 1 ABI_VERSION 1.18 SOURCES
  ah.c buffer.c comp_cntr.c counters.c cq.c device.c device_list.c dm.c dontfork.c ethernet.c
  events.c explain.c explain_wc.c flow.c forking.c gid.c import.c loader.c log.c marshal.c mr.c
  multicast.c mw.c names.c pd.c qp.c qp_state.c query.c range_counts.c rate.c sentence.c srq.c
  sysfs.c unsupported.c wq.c xrcd.c
  check/builders.c check/findings.c check/layer.c check/objects.c check/plain.c check/poll.c
  check/post.c check/queues.c check/record.c check/regions.c check/sum.c check/table.c check/waits.c
  layer/layer.c layer/site.c
  trace/call.c trace/data.c trace/exports.c trace/idle.c trace/items.c trace/objects.c
  trace/output.c trace/requests.c trace/slots.c trace/structures.c trace/symbols.c
  uverbs/ah.c uverbs/command.c uverbs/context.c uverbs/cq.c uverbs/diagnose.c uverbs/discover.c
  uverbs/dm.c uverbs/domain.c uverbs/events.c uverbs/flow.c uverbs/libnl.c uverbs/match.c
  uverbs/mr.c uverbs/mw.c uverbs/neighbour.c uverbs/netlink.c uverbs/post.c uverbs/qp.c
  uverbs/qp_attr.c uverbs/query.c uverbs/scan.c uverbs/scan_netlink.c uverbs/scan_sysfs.c
  uverbs/srq.c uverbs/survey.c uverbs/wq.c)
# The exceptions touch no device.
verbena_traced(ibverbs "_str$|_kern$|_rate_to_|_sysfs_|fork_range$")

find_package(PkgConfig REQUIRED)
pkg_check_modules(libnl REQUIRED libnl-3.0 libnl-route-3.0)
target_include_directories(ibverbs SYSTEM PRIVATE ${libnl_INCLUDE_DIRS})
target_compile_definitions(ibverbs PRIVATE VB_PROVIDER_DIR="${VERBENA_PROVIDER_DIR}")
target_link_libraries(ibverbs PRIVATE common ${CMAKE_DL_LIBS} Threads::Threads)

# libibverbs.a loads nothing: it has these two in place of loader.c and uverbs/libnl.c.
add_library(ibverbs_static_parts OBJECT static/libnl.c static/loader.c)
target_include_directories(ibverbs_static_parts SYSTEM PRIVATE ${libnl_INCLUDE_DIRS})
target_link_libraries(ibverbs_static_parts PRIVATE nl-route-3 nl-3)
set_target_properties(ibverbs PROPERTIES VERBENA_SHARED_ONLY "/(loader|libnl)[.]c[.]o$")
