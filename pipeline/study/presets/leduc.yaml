# R-NaD, PPO and magnetic mirror descent on Leduc poker.
# The first three runs have the same network, optimiser, averaging and sweep, and each rival has
# at least as many decisions.

seeds: [0, 1, 2]

games:
  leduc:
    name: leduc_poker

runs:
  leduc_rnad_short:
    game: leduc
    learner: rnad
    updates: 1000
    batch_size: 4096
    gap: 6.5
    uniform_penalty_decay: 0.5
    learning_rate: 0.01
    uniform_penalty: 0.016
    network: {kind: mlp, hidden: [64, 64]}

  leduc_ppo:
    game: leduc
    learner: ppo
    updates: 1100
    batch_size: 4096
    export: average
    optimizer: soap
    epochs: 1
    entropy_decay: 0.3
    learning_rate: 0.003
    entropy_bonus: 0.2
    network: {kind: mlp, hidden: [64, 64]}

  leduc_mmd:
    game: leduc
    learner: ppo
    updates: 1100
    batch_size: 4096
    magnet: uniform
    export: average
    optimizer: soap
    epochs: 1
    magnet_decay: 0.3
    learning_rate: 0.003
    magnet_weight: 0.2
    network: {kind: mlp, hidden: [64, 64]}

  # Longer, and tuned further.
  leduc_rnad:
    game: leduc
    learner: rnad
    updates: 4000
    batch_size: 4096
    gap: 6.5
    uniform_penalty_decay: 0.5
    learning_rate: 0.01
    uniform_penalty: 0.004
    network: {kind: mlp, hidden: [64, 64]}

  leduc_rnad_long:
    game: leduc
    learner: rnad
    updates: 9000
    batch_size: 6144
    learning_rate: 1e-2
    gap: 6.5
    uniform_penalty: 0.003
    uniform_penalty_decay: 0.4
    network: {kind: mlp, hidden: [64, 64]}

  # Expected updates over the whole tree. It plays no games, so it is no rival to those above.
  leduc_rnad_exact:
    game: leduc
    learner: rnad
    estimator: exact
    updates: 20000
    optimizer: adam
    learning_rate: 0.05
    eta: 0.03
    gap: 9
    uniform_penalty: 0.01
    uniform_penalty_decay: 0.01
    network: {kind: table}

gates:
  - {run: leduc_rnad, metric: nash_conv, max: 0.09}
  - {run: leduc_rnad_long, metric: nash_conv, max: 0.04}
  - {run: leduc_rnad_exact, metric: nash_conv, max: 0.01}
