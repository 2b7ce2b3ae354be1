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
    updates: 2500
    log_every: 1250
    deployment_exploration: 0.35 # so small an army soon settles on a few layouts
    deployment_penalty: 0.03

gates:
  - {run: junqi_rnad, metric: win_rate, opponent: uniform, min: 0.95}
  - {run: junqi_rnad, metric: win_rate, opponent: heuristic, min: 0.85}
