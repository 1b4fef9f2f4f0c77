verbena_library(ibverbs SOVERSION 1 ABI_VERSION 1.18 SOURCES
  ah.c buffer.c cq.c device.c device_list.c events.c explain.c explain_wc.c fork.c forking.c
  gid.c loader.c
  log.c marshal.c mr.c names.c pd.c qp.c qp_state.c query.c rate.c sentence.c srq.c sysfs.c
  unsupported.c comp_cntr.c counters.c dm.c flow.c import.c multicast.c mw.c wq.c xrcd.c
  uverbs/ah.c uverbs/command.c uverbs/context.c uverbs/cq.c uverbs/diagnose.c uverbs/domain.c
  uverbs/events.c uverbs/flow.c uverbs/mr.c uverbs/qp.c uverbs/qp_attr.c uverbs/query.c
  uverbs/dm.c uverbs/mw.c uverbs/post.c uverbs/srq.c uverbs/wq.c)
target_sources(ibverbs PRIVATE
  layer/layer.c layer/site.c check/builders.c check/findings.c check/layer.c check/objects.c
  check/plain.c check/poll.c check/post.c check/queues.c check/record.c check/regions.c check/sum.c
  check/table.c check/waits.c)
target_compile_definitions(ibverbs PRIVATE VB_PROVIDER_DIR="${VERBENA_PROVIDER_DIR}")
target_link_libraries(ibverbs PRIVATE common ${CMAKE_DL_LIBS} Threads::Threads)

target_sources(ibverbs PRIVATE
  trace/call.c trace/data.c trace/exports.c trace/idle.c trace/items.c trace/objects.c
  trace/output.c trace/requests.c trace/slots.c trace/structures.c trace/symbols.c)
# The exceptions touch no device.
verbena_traced(ibverbs "_str$|_kern$|_rate_to_|_sysfs_|fork_range$")

find_package(PkgConfig REQUIRED)
pkg_check_modules(libnl REQUIRED libnl-3.0 libnl-route-3.0)
target_include_directories(ibverbs SYSTEM PRIVATE ${libnl_INCLUDE_DIRS})
target_sources(ibverbs PRIVATE
  ethernet.c range_counts.c uverbs/discover.c uverbs/match.c uverbs/neighbour.c uverbs/netlink.c
  uverbs/libnl.c uverbs/scan.c uverbs/scan_netlink.c uverbs/scan_sysfs.c uverbs/survey.c)

# libibverbs.a loads nothing: it has these two in place of loader.c and uverbs/libnl.c.
add_library(ibverbs_static_parts OBJECT static/libnl.c static/loader.c)
target_include_directories(ibverbs_static_parts SYSTEM PRIVATE ${libnl_INCLUDE_DIRS})
target_link_libraries(ibverbs_static_parts PRIVATE nl-route-3 nl-3)
set_target_properties(ibverbs PROPERTIES VERBENA_SHARED_ONLY "/(loader|libnl)[.]c[.]o$")
