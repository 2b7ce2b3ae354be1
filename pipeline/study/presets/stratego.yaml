# Stratego with the full army, from self-play alone, sized for a CPU.
# Every key that matters is a default of army games. `rnad check` prints them.

seeds: [1, 2, 3]

games:
  stratego:
    name: stratego
    evaluate: {baselines: [uniform, heuristic], games_per_pair: 200}

runs:
  stratego_rnad:
    game: stratego
    learner: rnad
    updates: 800 # the checkpoint `trained` had 4,000
    log_every: 400

gates:
  - {run: stratego_rnad, metric: win_rate, opponent: uniform, min: 0.95}
  - {run: stratego_rnad, metric: win_rate, opponent: heuristic, min: 0.6}
