# Rummikub on a CPU: R-NaD with and without memory, a clone of greedy, and R-NaD from that clone.

seeds: [1, 2, 3]

games:
  rummikub:
    name: rummikub
    collect: {teacher: greedy, episodes: 300}
    # Strong agents hold many tiles, which makes the solver slow.
    evaluate: {baselines: [greedy], games_per_pair: 100}

runs:
  rummikub_rnad:
    game: rummikub
    learner: rnad
    updates: 300
    log_every: 50
    monitor_games: 20

  rummikub_memory:
    game: rummikub
    learner: rnad
    seeds: [1]
    updates: 300
    log_every: 50
    monitor_games: 20
    network: {kind: lstm, width: 16, layers: 1, hidden: [32, 16]}

  rummikub_cloning:
    game: rummikub
    learner: cloning
    seeds: [1]
    updates: 200
    batch_size: 16
    monitor_games: 20
    network: {kind: mlp, hidden: [32, 16]}

  # Holding back one tile does not pay, so a clone stays as it is unless a penalty loosens it.
  rummikub_from_clone:
    game: rummikub
    learner: rnad
    seeds: [1]
    start_from: rummikub_cloning
    updates: 600
    uniform_penalty: 0.1
    uniform_penalty_decay: 0.01
    log_every: 100
    monitor_games: 20

gates:
  - {run: rummikub_rnad, metric: win_rate, opponent: greedy, min: 0.65}
  - {run: rummikub_from_clone, metric: win_rate, opponent: rummikub_cloning, min: 0.5}
