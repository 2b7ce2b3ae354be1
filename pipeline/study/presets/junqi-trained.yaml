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

gates:
  - {run: junqi_long, metric: win_rate, opponent: junqi_rnad, min: 0.5}
