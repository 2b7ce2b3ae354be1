# Rummikub on a CPU: greedy, a clone of it, the recurrent actor-critic and R-NaD.

seeds: [0]

games:
  rummikub:
    name: rummikub
    collect: {teacher: greedy, episodes: 300}
    evaluate: {baselines: [uniform, greedy], games_per_pair: 1000}

runs:
  rummikub_cloning:
    game: rummikub
    learner: cloning
    updates: 200
    batch_size: 16
    network: {kind: mlp, hidden: [32, 16]}

  # Keeping a joker pays only if it is kept for many turns. Self-play finds that after some tens of
  # thousands of games, and only while a large entropy bonus keeps it trying.
  rummikub_actor_critic:
    game: rummikub
    learner: actor_critic
    updates: 1800
    batch_size: 32
    optimizer: soap
    learning_rate: 2e-3
    learning_rate_decay: 0.3
    discount: 1
    entropy_bonus: 0.15
    entropy_decay: 0.15
    exploration: 0
    value_weight: 5
    log_every: 180
    network: {kind: lstm, width: 8, layers: 1, hidden: [32, 16], dropout: 0}

  rummikub_no_memory:
    game: rummikub
    learner: actor_critic
    updates: 1800
    batch_size: 32
    optimizer: soap
    learning_rate: 2e-3
    learning_rate_decay: 0.3
    discount: 1
    entropy_bonus: 0.15
    entropy_decay: 0.15
    exploration: 0
    value_weight: 5
    log_every: 180
    network: {kind: mlp, hidden: [32, 16]}

  rummikub_rnad:
    game: rummikub
    learner: rnad
    start_from: rummikub_cloning
    updates: 150
    batch_size: 32
    learning_rate: 2e-3
    eta: 0.02
    uniform_penalty: 0.002
    trace_lambda: 0.9
    log_every: 50

gates:
  - {run: rummikub_actor_critic, metric: win_rate, opponent: uniform, min: 0.7}
  - {run: rummikub_actor_critic, metric: win_rate, opponent: greedy, min: 0.52}
