# Stratego with the full army, from self-play alone: about an hour of CPU time a seed.
# Seed 1 made the checkpoint `trained`. The other keys are defaults, which `rnad check` prints.

seeds: [1, 2, 3]

games:
  stratego:
    name: stratego
    evaluate: {baselines: [uniform, heuristic], games_per_pair: 500}

runs:
  stratego_rnad:
    game: stratego
    learner: rnad
    updates: 4000
    network: {layers: 2}
    log_every: 500

gates:
  - {run: stratego_rnad, metric: win_rate, opponent: uniform, min: 0.95}
  - {run: stratego_rnad, metric: win_rate, opponent: heuristic, min: 0.8}
