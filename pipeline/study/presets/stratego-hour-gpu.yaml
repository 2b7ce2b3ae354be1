# Stratego with a small transformer, sized on paper for an hour on one H100.

seeds: [0]

games:
  stratego:
    name: stratego
    evaluate:
      baselines: [uniform, heuristic]
      guests: {shipped: trained}
      games_per_pair: 4000

runs:
  stratego_rnad:
    game: stratego
    learner: rnad
    device: gpu # add `devices: 8` to share the games between GPUs
    updates: 15000
    batch_size: 2048
    micro_batch: 8192 # views in the network at once; lower it if memory runs out
    learning_rate: 2e-3
    critic_hidden: [128]
    log_every: 500
    monitor_games: 512
    network: {kind: squares, width: 64, layers: 2, heads: 2, key_size: 32}

gates: []
