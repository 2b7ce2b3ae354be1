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
    updates: 3000
    log_every: 1000
    uniform_penalty: 0.04 # with the next key: sharper play and layouts than by default
    deployment_penalty: 0.02

gates:
  - {run: junqi_rnad, metric: win_rate, opponent: uniform, min: 0.95}
  - {run: junqi_rnad, metric: win_rate, opponent: heuristic, min: 0.85}
