# Junqi on the real 12 x 5 board, on a CPU, with the pyramid beside the MLP.

seeds: [0]

games:
  junqi:
    name: junqi(board=standard)
    evaluate: {baselines: [uniform, heuristic], games_per_pair: 400}

runs:
  junqi_rnad:
    game: junqi
    learner: rnad
    updates: 2500
    batch_size: 64 # games side by side
    unroll: 32 # decisions in each of them between updates
    learning_rate: 1.5e-3
    value_rate: 0.2
    trace_lambda: 0.97
    # Penalties add up over hundreds of decisions, so they are far smaller than in a short game.
    eta: 0.01
    uniform_penalty: 0.001
    log_every: 1250
    network: {kind: mlp, hidden: [64, 64]}

  junqi_rnad_pyramid:
    game: junqi
    learner: rnad
    updates: 1100
    batch_size: 64
    unroll: 32
    learning_rate: 3e-3
    value_rate: 0.2
    trace_lambda: 0.97
    eta: 0.01
    uniform_penalty: 0.001
    log_every: 550
    network: {kind: pyramid}

gates:
  - {run: junqi_rnad, metric: win_rate, opponent: uniform, min: 0.5}
  - {run: junqi_rnad, metric: mean_return, opponent: uniform, min: 0.25}
