# Phantom tic-tac-toe, which is too big to tabulate, and so is played in JAX.

seeds: [0]

games:
  phantom_ttt:
    name: phantom_ttt
    evaluate: {games_per_pair: 10000}

runs:
  phantom_ttt_rnad:
    game: phantom_ttt
    learner: rnad
    updates: 1000

gates:
  - {run: phantom_ttt_rnad, metric: win_rate, opponent: uniform, min: 0.65}
