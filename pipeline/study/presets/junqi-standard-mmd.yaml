# R-NaD against magnetic mirror descent on the real 12 x 5 board, at equal decisions.
# The R-NaD run is that of junqi-standard. Both have the same network, critic and deployment.

seeds: [1, 2, 3]

games:
  junqi:
    name: junqi(board=standard, moves=whole)
    evaluate: {baselines: [uniform, heuristic], games_per_pair: 2000}

runs:
  junqi_rnad:
    game: junqi
    learner: rnad
    updates: 1200
    log_every: 400
    exploration: 0.05
    deployment_penalty: 0.03

  junqi_mmd:
    game: junqi
    extends: junqi_rnad
    learner: ppo
    magnet: uniform # without this key, it is plain PPO

gates: []
