# R-NaD, PPO and magnetic mirror descent on Kuhn poker.
# The first three runs have the same network, optimiser, averaging and sweep, and each rival has
# at least as many decisions.

seeds: [0, 1, 2]

games:
  kuhn:
    name: kuhn_poker

runs:
  kuhn_rnad_short:
    game: kuhn
    learner: rnad
    updates: 2000
    batch_size: 4096
    eta: 0.3
    gap: 8
    uniform_penalty_decay: 0.1
    critic_hidden: [32, 32]
    learning_rate: 0.01
    uniform_penalty: 0.002
    network: {kind: mlp, hidden: [32, 32]}

  kuhn_ppo:
    game: kuhn
    learner: ppo
    updates: 2100
    batch_size: 4096
    export: average
    optimizer: soap
    epochs: 1
    entropy_decay: 0.3
    learning_rate: 0.01
    entropy_bonus: 0.2
    network: {kind: mlp, hidden: [32, 32]}

  kuhn_mmd:
    game: kuhn
    learner: ppo
    updates: 2100
    batch_size: 4096
    magnet: uniform
    export: average
    optimizer: soap
    epochs: 1
    magnet_decay: 0.3
    learning_rate: 0.01
    magnet_weight: 0.2
    network: {kind: mlp, hidden: [32, 32]}

  # Longer, and tuned further.
  kuhn_rnad:
    game: kuhn
    learner: rnad
    updates: 4000
    batch_size: 4096
    eta: 0.3
    gap: 8
    uniform_penalty_decay: 0.1
    critic_hidden: [32, 32]
    learning_rate: 0.01
    uniform_penalty: 0.002
    network: {kind: mlp, hidden: [32, 32]}

gates:
  - {run: kuhn_rnad, metric: nash_conv, max: 0.002}
