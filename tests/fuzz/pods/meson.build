cri_dep = declare_dependency(sources: cri_proto[1], dependencies: stream_dep)
fuzz_targets += {
  'pods/cri_message': cri_dep,
  'pods/grpc_reply': cri_dep,
  'pods/plugin_words': plugin_dep,
  'pods/pod_list': plugin_dep,
}
