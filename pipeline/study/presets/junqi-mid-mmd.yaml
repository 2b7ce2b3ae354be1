# R-NaD against magnetic mirror descent on the 10 x 2 board, at equal decisions.
# The R-NaD run is that of junqi-mid. Both have the same network, critic and deployment.

seeds: [1, 2, 3]

games:
  junqi:
    name: junqi(board=mid, moves=whole)
    evaluate: {baselines: [uniform, heuristic], games_per_pair: 2000}

runs:
  junqi_rnad:
    game: junqi
    learner: rnad
    updates: 1000
    log_every: 500
    exploration: 0.25
    deployment_exploration: 0.35
    uniform_penalty: 0.04
    deployment_penalty: 0.02

  junqi_mmd:
    game: junqi
    learner: ppo
    magnet: uniform # without the magnet's keys, it is plain PPO
    magnet_weight: 0.08
    updates: 1000
    log_every: 500
    exploration: 0.25
    deployment_exploration: 0.35
    deployment_penalty: 0.02

gates: []
