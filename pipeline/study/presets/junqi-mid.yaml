# Junqi on the 10 x 2 board, from self-play alone.

seeds: [1, 2, 3]

games:
  junqi:
    name: junqi(board=mid, moves=whole)
    evaluate: {baselines: [uniform, heuristic], games_per_pair: 2000}

runs:
  junqi_rnad:
    game: junqi
    learner: rnad
    updates: 4000
    log_every: 250
    network: {kind: squares, width: 32}

gates:
  - {run: junqi_rnad, metric: win_rate, opponent: uniform, min: 0.95}
  - {run: junqi_rnad, metric: win_rate, opponent: heuristic, min: 0.85}
