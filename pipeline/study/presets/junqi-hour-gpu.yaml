# Junqi on the real board with a small transformer, sized on paper for an hour on one H100.

seeds: [0]

games:
  junqi:
    name: junqi(board=standard, moves=whole)
    evaluate:
      baselines: [uniform, heuristic]
      guests: {shipped: trained}
      games_per_pair: 8000

runs:
  junqi_rnad:
    game: junqi
    learner: rnad
    device: gpu # add `devices: 8` to share the games between GPUs
    updates: 15000
    batch_size: 2048
    micro_batch: 16384 # views in the network at once; lower it if memory runs out
    deployment_games: 512
    learning_rate: 2e-3
    critic_hidden: [128]
    log_every: 500
    monitor_games: 512
    network: {kind: squares, width: 64, layers: 2, heads: 2, key_size: 32, precision: bfloat16}

gates: []
