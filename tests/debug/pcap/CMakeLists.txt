add_executable(pcap_traffic traffic.c)
target_link_libraries(pcap_traffic PRIVATE ibverbs)
