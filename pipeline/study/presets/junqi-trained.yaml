# How the checkpoint `trained` is made: a seed of junqi-standard, and then as long again.

seeds: [1]

games:
  junqi:
    name: junqi(board=standard, moves=whole)
    evaluate: {baselines: [uniform, heuristic], games_per_pair: 2000}

runs:
  junqi_rnad:
    game: junqi
    learner: rnad
    updates: 4000
    log_every: 250
    checkpoint_every: 1000

  junqi_long:
    game: junqi
    learner: rnad
    start_from: junqi_rnad
    updates: 4000
    log_every: 500
    learning_rate: 1.5e-3
    uniform_penalty: 0.006
    uniform_penalty_decay: 0.25

  # The same policy, with a critic and a belief that are fitted to it, for search.
  junqi_trained:
    game: junqi
    learner: rnad
    start_from: junqi_long
    updates: 1200
    log_every: 100
    learning_rate: 0
    export: online
    advantage_share: 0.01

gates:
  - {run: junqi_long, metric: win_rate, opponent: junqi_rnad, min: 0.5}
