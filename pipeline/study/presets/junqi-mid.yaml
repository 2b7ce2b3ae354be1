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
    updates: 1000
    log_every: 500
    # So small an army soon settles on a few layouts and openings, and then misreads any other.
    exploration: 0.25
    deployment_exploration: 0.35
    # Sharper play and layouts than by default.
    uniform_penalty: 0.04
    deployment_penalty: 0.02

gates:
  - {run: junqi_rnad, metric: win_rate, opponent: uniform, min: 0.95}
  - {run: junqi_rnad, metric: win_rate, opponent: heuristic, min: 0.85}
