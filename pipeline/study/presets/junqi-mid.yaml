# Junqi on the 10 x 2 board, with the pyramid beside the MLP.

seeds: [0]

games:
  junqi:
    name: junqi(board=mid)
    evaluate: {baselines: [uniform, heuristic], games_per_pair: 2000}

runs:
  junqi_rnad:
    game: junqi
    learner: rnad
    updates: 4500
    batch_size: 64 # games side by side
    unroll: 32 # decisions in each of them between updates
    learning_rate: 2e-3
    eta: 0.05
    log_every: 900
    network: {kind: mlp, hidden: [64, 64]}

  junqi_rnad_pyramid:
    game: junqi
    learner: rnad
    updates: 1500
    batch_size: 64
    unroll: 32
    learning_rate: 3e-3
    eta: 0.05
    log_every: 300
    network: {kind: pyramid}

gates:
  - {run: junqi_rnad, metric: win_rate, opponent: uniform, min: 0.8}
