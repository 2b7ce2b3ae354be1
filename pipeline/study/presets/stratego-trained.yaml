# How Stratego's checkpoint `trained` is made.

seeds: [1]

games:
  stratego:
    name: stratego
    evaluate: {baselines: [uniform, heuristic], games_per_pair: 1000}

runs:
  stratego_rnad:
    game: stratego
    learner: rnad
    updates: 4000
    network: {layers: 2}
    log_every: 500
    checkpoint_every: 500

gates:
  - {run: stratego_rnad, metric: win_rate, opponent: heuristic, min: 0.9}
