# Junqi on the real board, with the network, batch and settings that DeepNash used for Stratego
# (Perolat et al., 2022). It is for a cluster: one GPU would need years.

seeds: [0]

games:
  junqi:
    name: junqi(board=standard)
    evaluate: {baselines: [uniform, heuristic], games_per_pair: 2000, rounded: true}

runs:
  junqi_rnad:
    game: junqi
    learner: rnad
    variant: published
    device: gpu # add `devices: 8` to share the games between GPUs
    updates: 7500000
    batch_size: 768 # whole games; add `unroll: 64` for many more updates an hour
    micro_batch: 2048 # views in the network at once; lower it if memory runs out
    learning_rate: 5e-5
    adam: {b1: 0.0, b2: 0.999, eps: 1e-8}
    eta: 0.2
    tau: 0.001
    iteration_sizes: [10000, 100000, 35000]
    iteration_repeats: [100, 65, 1]
    rounding: {threshold: 0.03, levels: 32}
    log_every: 100
    checkpoint_every: 10000
    monitor_games: 512
    network:
      kind: pyramid
      channels: 256
      inner_channels: 320
      outer_blocks: 2
      inner_blocks: 2
      head_blocks: 1
      stem: 3

gates: []
