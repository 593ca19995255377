"""What the parts of the benchmark share: contenders, workloads, trials and statistics."""
