# DQN on CartPole, tuned and at its plain defaults.

seeds: [0, 1, 2, 3, 4]

games:
  cartpole:
    name: cartpole
    evaluate: {games_per_pair: 100} # episodes for each agent

runs:
  cartpole_dqn:
    game: cartpole
    learner: dqn
    updates: 150000
    double: true
    learning_rate_decay: 0.1
    log_every: 1500
    monitor_games: 100 # they choose the final checkpoint, and are not the report's

  cartpole_dqn_defaults:
    game: cartpole
    learner: dqn
    updates: 50000

gates:
  - {run: cartpole_dqn, metric: mean_return, min: 475}
