# How the checkpoint `trained` is made. It learns by the competition's rules, and plays both sets.

seeds: [1]

games:
  junqi:
    name: junqi(board=standard, moves=whole, rules=competition)
    evaluate: {baselines: [uniform, heuristic], games_per_pair: 2000}

runs:
  junqi_rnad:
    game: junqi
    learner: rnad
    updates: 12000
    deployment_penalty: 0.04
    log_every: 2000
    checkpoint_every: 2000

gates:
  - {run: junqi_rnad, metric: win_rate, opponent: heuristic, min: 0.95}
