# Junqi on the real board with a transformer, sized on paper for a day on one H100.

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
    updates: 50000
    batch_size: 2048
    micro_batch: 4096 # views in the network at once; lower it if memory runs out
    deployment_games: 512
    learning_rate: 1e-3
    critic_hidden: [256]
    log_every: 500
    monitor_games: 512
    network: {kind: squares, width: 192, layers: 6, heads: 6, key_size: 64, precision: bfloat16}

gates: []
