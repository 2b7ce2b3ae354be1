# Junqi on the 4 x 2 board, with the pyramid beside the MLP. Cut to eight
# moves, the game is small enough for an exact NashConv.

seeds: [0, 1, 2]

games:
  junqi:
    name: junqi(board=tiny)
    evaluate: {baselines: [uniform, heuristic], games_per_pair: 10000}
  junqi_short:
    name: junqi(board=tiny, max_moves=8)

runs:
  junqi_rnad:
    game: junqi
    learner: rnad
    updates: 8000
    batch_size: 64 # games side by side
    unroll: 16 # decisions in each of them between updates
    learning_rate: 2e-3
    eta: 0.05
    network: {kind: mlp, hidden: [64, 64]}

  junqi_rnad_pyramid:
    game: junqi
    learner: rnad
    seeds: [0]
    updates: 400
    batch_size: 64
    unroll: 16
    learning_rate: 3e-3
    eta: 0.05
    network: {kind: pyramid}

  junqi_short_rnad:
    game: junqi_short
    learner: rnad
    seeds: [0]
    updates: 10000
    log_every: 1000
    network: {kind: mlp, hidden: [64, 64]}

gates:
  - {run: junqi_rnad, metric: win_rate, opponent: uniform, min: 0.88}
  - {run: junqi_short_rnad, metric: nash_conv, max: 0.1}
