# Barrage: Stratego with eight pieces a side, from self-play alone, sized for a CPU.

seeds: [1]

games:
  barrage:
    name: stratego(army=barrage)
    evaluate: {baselines: [uniform, heuristic], games_per_pair: 1000}

runs:
  barrage_rnad:
    game: barrage
    learner: rnad
    updates: 500
    log_every: 250

gates:
  - {run: barrage_rnad, metric: win_rate, opponent: uniform, min: 0.95}
