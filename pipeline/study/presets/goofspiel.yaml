# R-NaD, PPO and magnetic mirror descent on four-card goofspiel with hidden bids.
# The first three runs have the same network, optimiser, averaging and sweep, and each rival has
# at least as many decisions.

seeds: [0, 1, 2]

games:
  goofspiel:
    name: goofspiel(num_cards=4, imp_info=true, points_order=descending)

runs:
  goofspiel_rnad_short:
    game: goofspiel
    learner: rnad
    updates: 500
    batch_size: 1024
    gap: 6.5
    uniform_penalty_decay: 0.5
    learning_rate: 0.003
    uniform_penalty: 0.005
    network: {kind: mlp, hidden: [64, 64]}

  goofspiel_ppo:
    game: goofspiel
    learner: ppo
    updates: 500
    batch_size: 1024
    export: average
    optimizer: soap
    epochs: 1
    entropy_decay: 0.3
    learning_rate: 0.003
    entropy_bonus: 0.8
    network: {kind: mlp, hidden: [64, 64]}

  goofspiel_mmd:
    game: goofspiel
    learner: ppo
    updates: 500
    batch_size: 1024
    magnet: uniform
    export: average
    optimizer: soap
    epochs: 1
    magnet_decay: 0.3
    learning_rate: 0.01
    magnet_weight: 0.8
    network: {kind: mlp, hidden: [64, 64]}

  # Longer, where the defaults do better than the sweep's choice.
  goofspiel_rnad:
    game: goofspiel
    learner: rnad
    updates: 8000
    batch_size: 1024

gates:
  - {run: goofspiel_rnad, metric: nash_conv, max: 0.05}
